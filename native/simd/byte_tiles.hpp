// The arguments of the link function for dense rows of bytes, whose products are exact.
#pragma once

#include "dense_tiles.hpp"

namespace wm::WM_ISA {
namespace {

// A cell is 32 bits that hold several columns of one row. Sums wrap around, and end up in range.
using Cell = std::uint32_t;
using Cells = Vec<Cell>;

// Two columns to a cell, as 16-bit numbers.
struct Pairs {
  static constexpr int kColumns = 2;
  static constexpr Cell kFlip = 0;

  static WM_INLINE Cells cells(const std::uint8_t* from) {
    Vec<std::uint8_t, kBytes / 2> bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return (Cells) __builtin_convertvector(bytes, Vec<std::uint16_t>);
  }

  static WM_INLINE void add_products(Cells& sums, Cells a, Cells b) {
#if defined(__AVX512F__)
    sums += (Cells)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    sums += (Cells)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    sums += (Cells)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    sums += (a & 0xffff) * (b & 0xffff) + (a >> 16) * (b >> 16);
#endif
  }
};

#if defined(__AVX512F__)
// Four columns to a cell, by VNNI. Its second factor is signed, so 128 is taken off each source's
// bytes, which flips their highest bits. As assembly, it needs no build of its own.
struct Quads {
  static constexpr int kColumns = 4;
  static constexpr Cell kFlip = 0x80808080;

  static WM_INLINE Cells cells(const std::uint8_t* from) {
    Cells found;
    std::memcpy(&found, from, sizeof found);
    return found;
  }

  static WM_INLINE void add_products(Cells& sums, Cells a, Cells b) {
    Cells total = sums;
    __asm__("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    sums = total;
  }
};
#else
using Quads = Pairs;
#endif

// Like DenseTiles. A row is padded with zeros to whole cache lines.
template <class T, int NV, class Form>
class ByteTiles {
 public:
  static constexpr int L = kLanes<Cell>, kPanel = NV * kLanes<T>, kVectors = kPanel / L;
  static constexpr int kRows = Form::kColumns == 4 || kBytes == 64 ? 6 : 4;

  static Index chunk_size(const Tiling& tiling) {
    return dense_chunk(tiling.sources.head->width / Form::kColumns * sizeof(Cell), kRows);
  }

  ByteTiles(const Tiling& tiling, Index chunk, int seats)
      : tiling_(tiling),
        factors_(tiling.formula),
        distance_(tiling.formula.measure != Measure::dot),
        width_(tiling.sources.head->width / Form::kColumns),
        sources_(round_up(chunk, kRows) * width_),
        norms_(round_up(chunk, kRows)),
        panels_(seats * (width_ + 2) * kPanel) {}

  void load_sources(Index first, Index count) {
    const Side& side = tiling_.sources;
    for (Index s = 0; s < round_up(count, kRows); ++s) {
      const Index row = side.rows[first + lesser(s, count - 1)];
      for (Index k = 0; k < width_; k += L) {
        store(sources_ + s * width_ + k, cells(side, row, k) ^ Form::kFlip);
      }
      norms_[s] = Cell(side.squared_norms[row]);
    }
  }

  // After its columns, a panel has its targets' norms, and what flipping takes from a product.
  void load_targets(int seat, Index first, Index count) const {
    const Side& side = tiling_.targets;
    Cell* packed = panel(seat);
    for (int v = 0; v < kVectors; ++v) {
      Index rows[L];
      for (int i = 0; i < L; ++i) {
        rows[i] = side.rows[first + lesser<Index>(v * L + i, count - 1)];
        packed[width_ * kPanel + v * L + i] = Cell(side.squared_norms[rows[i]]);
      }
      Cells lost[4] = {};
      for (Index k = 0; k < width_; k += L) {
        Vec<float> square[L];
        WM_EACH(i, L) square[i] = (Vec<float>)cells(side, rows[i], k);
        transpose<float>(square);
        WM_EACH(i, L) {
          store(packed + (k + i) * kPanel + v * L, (Cells)square[i]);
          if (Form::kFlip) Form::add_products(lost[i % 4], (Cells)square[i], splat(Form::kFlip));
        }
      }
      store(packed + (width_ + 1) * kPanel + v * L, -(lost[0] + lost[1] + lost[2] + lost[3]));
    }
  }

  void arguments(int seat, Index first, Index count, T* strip, Upcoming& upcoming) const {
    const char* ahead[Upcoming::kTaken];
    Index size;
    for (Index s = 0; s < count; s += kRows) {
      Cells products[kRows * kVectors];
      if (upcoming.take(ahead, size, width_)) {
        multiply<true>(panel(seat), first + s, products, ahead);
      } else {
        multiply<false>(panel(seat), first + s, products, ahead);
      }
      finish(panel(seat), first + s, products, strip + s * kPanel);
    }
  }

 private:
  Cell* panel(int seat) const { return panels_ + seat * (width_ + 2) * kPanel; }

  static WM_INLINE Cells cells(const Side& side, Index row, Index k) {
    const auto* bytes = static_cast<const std::uint8_t*>(side.head->values);
    return Form::cells(bytes + row * side.head->width + k * Form::kColumns);
  }

  // Inlined, GCC would keep some of its sums in memory.
  template <bool Fetching>
  __attribute__((noinline)) void multiply(const Cell* packed, Index first, Cells* products,
                                          const char* const* ahead) const {
    const Cell* sources = sources_ + first * width_;
    Cells sums[kRows][kVectors];
    WM_EACH(r, kRows) {
      WM_EACH(v, kVectors) sums[r][v] = load(packed + (width_ + 1) * kPanel + v * L);
    }
    Index k = 0;
    do {
      if (Fetching)
        __builtin_prefetch(ahead[k & (Upcoming::kTaken - 1)] + k * Form::kColumns, 0, 2);
      Cells column[kVectors];
      WM_EACH(v, kVectors) column[v] = load(packed + k * kPanel + v * L);
      WM_EACH(r, kRows) {
        const Cells value = splat(sources[r * width_ + k]);
        WM_EACH(v, kVectors) Form::add_products(sums[r][v], column[v], value);
      }
    } while (++k < width_);
    WM_EACH(r, kRows) { WM_EACH(v, kVectors) products[r * kVectors + v] = sums[r][v]; }
  }

  WM_INLINE void finish(const Cell* packed, Index first, const Cells* products, T* out) const {
    WM_EACH(r, kRows) {
      WM_EACH(v, kVectors) {
        const Cells product = products[r * kVectors + v];
        const Cells norms = load(packed + width_ * kPanel + v * L) + norms_[first + r];
        const auto whole = (Vec<std::int32_t>)(distance_ ? norms - 2 * product : product);
        const auto scaled = __builtin_convertvector(whole, Vec<T, L * sizeof(T)>) * factors_.scale +
                            factors_.offset;
        std::memcpy(out + r * kPanel + v * L, &scaled, sizeof scaled);
      }
    }
  }

  const Tiling& tiling_;
  const Factors<T> factors_;
  const bool distance_;
  const Index width_;  // in cells
  Buffer<Cell> sources_, norms_, panels_;
};

template <class T, int NV>
using PairTiles = ByteTiles<T, NV, Pairs>;
template <class T, int NV>
using QuadTiles = ByteTiles<T, NV, Quads>;

}  // namespace
}  // namespace wm::WM_ISA
