// The arguments of the link function for dense rows.
#pragma once

#include "links.hpp"
#include "tiles.hpp"
#include "transpose.hpp"

namespace wm::WM_ISA {
namespace {

WM_INLINE double base_of(const Formula& formula) {
  double base = 1;
  with_link<double>(formula.link, 0, [&](auto link) { base = link.kBase; });
  return base;
}

// argument = product * <x, z> + norm * (|x|^2 + |z|^2) + offset, or scale * distance + offset.
template <class T>
struct Factors {
  T scale, product, norm, offset;

  explicit Factors(const Formula& formula) {
    const double base = base_of(formula);
    const bool expanded =
        formula.measure == Measure::expanded_square || formula.measure == Measure::mended_square;
    scale = T(base * formula.scale);
    product = expanded ? -2 * scale : formula.measure == Measure::dot ? scale : 1;
    norm = expanded ? scale : 0;
    offset = T(base * formula.offset);
  }

  template <class V>
  WM_INLINE V of_norm(V squared_norm) const {
    return norm == 0 ? V{} : norm * squared_norm;
  }
};

// Sources per chunk: enough to repay packing a panel, few enough to stay in the last-level cache.
WM_INLINE Index dense_chunk(Index row_bytes, Index multiple) {
  const Index most = row_bytes < 512 ? (1 << 19) / row_bytes : (1 << 22) / row_bytes;
  return round_up(lesser<Index>(greater<Index>(most, 512), 4096), multiple);
}

// The rows of the next panel, which tiles fetch from memory while they multiply this one: reading a
// wide row takes as long as multiplying it with fifty others.
class Upcoming {
 public:
  static constexpr int kTaken = 16;  // rows per tile, a cache line at each step

  Upcoming() = default;
  Upcoming(const Side& side, Index first, Index end) : side_(&side), next_(first), end_(end) {}

  // Gives the next few addresses to step through by `size` bytes. Returns false if none are left.
  WM_INLINE bool take(const char* (&starts)[kTaken], Index& size, Index steps) {
    if (next_ >= end_) return false;
    const Matrix& matrix = *side_->head;
    const Index bytes = matrix.width * (matrix.bytes ? 1 : matrix.single ? 4 : 8);
    size = bytes / steps;
    const int count = size > 4 ? kTaken / 2 : kTaken;
    for (int i = 0; i < kTaken; ++i) {
      const Index row = side_->rows[lesser(next_ + i % count, end_ - 1)];
      starts[i] = static_cast<const char*>(matrix.values) + row * bytes;
    }
    next_ += count;
    return true;
  }

 private:
  const Side* side_ = nullptr;
  Index next_ = 0, end_ = 0;
};

// Holds a chunk of sources as shifted rows, and per seat a panel: NV vectors of targets, stored
// column by column.
template <class T, int NV>
class DenseTiles {
 public:
  static constexpr int L = kLanes<T>, kPanel = NV * L;
  static constexpr int kRows = 6;  // sources per tile: kRows * NV sums fill the registers

  static Index chunk_size(const Tiling& tiling) {
    return dense_chunk(sizeof(T) * round_up(tiling.sources.head->width + 1, L), kRows);
  }

  DenseTiles(const Tiling& tiling, Index chunk, int seats)
      : tiling_(tiling),
        factors_(tiling.formula),
        width_(tiling.sources.head->width),
        padded_(round_up(width_, L)),
        shift_(padded_),
        own_shift_(padded_),
        sources_(round_up(chunk, kRows) * padded_),
        offsets_(round_up(chunk, kRows)),
        panels_(seats * (padded_ + 1) * kPanel) {
    const double* shift = tiling.formula.shift;
    for (Index k = 0; k < padded_; ++k) {
      own_shift_[k] = T(shift_[k] = shift && k < width_ ? shift[k] : 0);
      shift_fits_ &= own_shift_[k] == shift_[k];
    }
  }

  void load_sources(Index first, Index count) {
    constexpr Index kShare = 1 << 15;  // values
    const Index rows = round_up(count, kRows), size = ceil_div(kShare, padded_);
    with_loader(tiling_.sources, [&](const auto& part_of) {
      parallel_for(ceil_div(rows, size), tiling_.threads, [&](Index share, int) {
        for (Index s = share * size; s < lesser(rows, (share + 1) * size); ++s) {
          const Index start = tiling_.sources.rows[first + lesser(s, count - 1)] * width_;
          Vec<T> squares{};
          for (Index k = 0; k < padded_; k += L) {
            Vec<T> part = part_of(start, k);
            if (k + L > width_) part = lane_numbers<T>() < int(width_ - k) ? part : Vec<T>{};
            squares += part * part;
            store(sources_ + s * padded_ + k, part * factors_.product);
          }
          offsets_[s] = factors_.of_norm(lane_sum(squares)) + factors_.offset;
        }
      });
    });
  }

  void load_targets(int seat, Index first, Index count) const {
    const Side& side = tiling_.targets;
    T* packed = panel(seat);
    with_loader(side, [&](const auto& part_of) {
      for (int v = 0; v < NV; ++v) {
        Index starts[L];
        for (int i = 0; i < L; ++i) {
          starts[i] = side.rows[first + lesser<Index>(v * L + i, count - 1)] * width_;
        }
        for (Index k = 0; k < padded_; k += L) {
          Vec<T> square[L];
          WM_UNROLL for (int i = 0; i < L; ++i) square[i] = part_of(starts[i], k);
          transpose<T>(square);
          WM_UNROLL for (int i = 0; i < L; ++i) store(packed + (k + i) * kPanel + v * L, square[i]);
        }
      }
    });
    Vec<T> squares[NV] = {};
    for (Index k = 0; k < width_; ++k) {
      WM_UNROLL for (int v = 0; v < NV; ++v) {
        squares[v] += load(packed + k * kPanel + v * L) * load(packed + k * kPanel + v * L);
      }
    }
    for (int v = 0; v < NV; ++v) {
      store(packed + padded_ * kPanel + v * L, factors_.of_norm(squares[v]));
    }
  }

  // Fills `strip` for `count` sources, rounded up to a multiple of Rows.
  template <int Rows = kRows>
  void arguments(int seat, Index first, Index count, T* strip, Upcoming& upcoming) const {
    const char* ahead[Upcoming::kTaken];
    Index size;
    const Measure measure = tiling_.formula.measure;
    for (Index s = 0; s < count; s += Rows) {
      T* out = strip + s * kPanel;
      if (measure == Measure::square) {
        tile<Measure::square, Rows>(panel(seat), first + s, out);
      } else if (measure == Measure::absolute) {
        tile<Measure::absolute, Rows>(panel(seat), first + s, out);
      } else if (Rows > 1 && upcoming.take(ahead, size, width_)) {
        tile<Measure::dot, Rows, true>(panel(seat), first + s, out, ahead, size);
      } else {
        tile<Measure::dot, Rows>(panel(seat), first + s, out);
      }
    }
  }

 private:
  T* panel(int seat) const { return panels_ + seat * (padded_ + 1) * kPanel; }

  // Calls body(part_of), which gives columns k to k + L of the shifted row that begins at `start`.
  // Lanes past its end hold the next row's values, or zero.
  template <class Body>
  WM_INLINE void with_loader(const Side& side, const Body& body) const {
    const Index end = side.head->rows * width_;
    if (shift_fits_ && side.head->single == (sizeof(T) == 4)) {
      const T* values = static_cast<const T*>(side.head->values);
      return body([=, shifts = own_shift_.get()](Index start, Index k) WM_INLINED {
        Vec<T> part;
        read(values, start + k, end, part);
        return part - load(shifts + k);
      });
    }
    with_values(*side.head, [&](const auto* values) {
      body([=, shifts = shift_.get()](Index start, Index k) WM_INLINED {
        Vec<double, L * sizeof(double)> shift;
        Vec<decltype(+*values), L * sizeof(*values)> part;
        std::memcpy(&shift, shifts + k, sizeof shift);
        read(values, start + k, end, part);
        const auto wide = __builtin_convertvector(part, decltype(shift));
        return __builtin_convertvector(wide - shift, Vec<T>);
      });
    });
  }

  template <class U, class V>
  static WM_INLINE void read(const U* values, Index first, Index end, V& part) {
    const U* from = values + first;
    U last[L];
    if (__builtin_expect(first + L > end, 0)) {
      for (int i = 0; i < L; ++i) last[i] = first + i < end ? from[i] : 0;
      from = last;
    }
    std::memcpy(&part, from, sizeof part);
  }

  template <Measure M, int Rows, bool Fetching = false>
  WM_INLINE void tile(const T* packed, Index first, T* out, const char* const* ahead = nullptr,
                      Index size = 0) const {
    const T* sources = sources_ + first * padded_;
    const T* norms = packed + padded_ * kPanel;
    Vec<T> sums[Rows][NV];
    WM_UNROLL for (int r = 0; r < Rows; ++r) {
      WM_UNROLL for (int v = 0; v < NV; ++v) {
        sums[r][v] = M == Measure::dot ? load(norms + v * L) + offsets_[first + r] : Vec<T>{};
      }
    }
    Index k = 0;
    do {
      if (Fetching) __builtin_prefetch(ahead[k & (Upcoming::kTaken - 1)] + k * size, 0, 2);
      Vec<T> column[NV];
      WM_UNROLL for (int v = 0; v < NV; ++v) column[v] = load(packed + k * kPanel + v * L);
      WM_UNROLL for (int r = 0; r < Rows; ++r) {
        const T value = sources[r * padded_ + k];
        WM_UNROLL for (int v = 0; v < NV; ++v) {
          if constexpr (M == Measure::dot) {
            sums[r][v] += column[v] * value;
          } else if constexpr (M == Measure::square) {
            sums[r][v] += (column[v] - value) * (column[v] - value);
          } else {
            sums[r][v] += magnitude(column[v] - value);
          }
        }
      }
    } while (++k < width_);
    WM_UNROLL for (int r = 0; r < Rows; ++r) {
      WM_UNROLL for (int v = 0; v < NV; ++v) {
        store(out + r * kPanel + v * L,
              M == Measure::dot ? sums[r][v] : sums[r][v] * factors_.scale + factors_.offset);
      }
    }
  }

  const Tiling& tiling_;
  const Factors<T> factors_;
  const Index width_, padded_;
  Buffer<double> shift_;
  Buffer<T> own_shift_, sources_, offsets_, panels_;
  bool shift_fits_ = true;  // whether it loses nothing in T
};

}  // namespace
}  // namespace wm::WM_ISA
