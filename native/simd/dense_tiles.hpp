// The arguments of the link function for dense rows.
#pragma once

#include "links.hpp"
#include "tiles.hpp"
#include "transpose.hpp"

namespace wm::WM_ISA {
namespace {

// argument = product * <x, z> + norm * (|x|^2 + |z|^2) + offset, or scale * distance + offset.
template <class T>
struct Factors {
  T scale, product, norm, offset;

  explicit Factors(const Formula& formula) {
    const double base = formula.link == Link::exp ? kLog2E : 1;
    const bool expanded = formula.measure == Measure::expanded_square;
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

// Holds a chunk of sources as shifted rows, and per seat a panel: NV vectors of targets, stored
// column by column.
template <class T, int NV>
class DenseTiles {
 public:
  static constexpr int L = kLanes<T>, kPanel = NV * L;
  static constexpr int kRows = 6;  // sources per tile: kRows * NV sums fill the registers

  // Enough sources to repay packing a panel, few enough to stay near the second-level cache.
  static Index chunk_size(const Tiling& tiling) {
    const Index fitting = (1 << 19) / (sizeof(T) * round_up(tiling.sources.head->width + 1, L));
    return round_up(lesser<Index>(greater<Index>(fitting, 384), 4096), kRows);
  }

  DenseTiles(const Tiling& tiling, Index chunk, int seats)
      : tiling_(tiling),
        factors_(tiling.formula),
        width_(tiling.sources.head->width),
        padded_(round_up(width_, L)),
        shift_(padded_),
        sources_(round_up(chunk, kRows) * padded_),
        offsets_(round_up(chunk, kRows)),
        panels_(seats * (padded_ + 1) * kPanel) {
    const double* shift = tiling.formula.shift;
    for (Index k = 0; k < padded_; ++k) shift_[k] = shift && k < width_ ? shift[k] : 0;
  }

  void load_sources(Index first, Index count) {
    const Side& side = tiling_.sources;
    with_values(*side.head, [&](const auto* values) {
      for (Index s = 0; s < round_up(count, kRows); ++s) {
        const Index start = side.rows[first + lesser(s, count - 1)] * width_;
        Vec<T> squares{};
        for (Index k = 0; k < padded_; k += L) {
          Vec<T> part = shifted(values, start, k, side.head->rows * width_);
          if (k + L > width_) part = lane_numbers<T>() < int(width_ - k) ? part : Vec<T>{};
          squares += part * part;
          store(sources_ + s * padded_ + k, part * factors_.product);
        }
        offsets_[s] = factors_.of_norm(lane_sum(squares)) + factors_.offset;
      }
    });
  }

  void load_targets(int seat, Index first, Index count) const {
    const Side& side = tiling_.targets;
    T* packed = panel(seat);
    with_values(*side.head, [&](const auto* values) {
      const Index end = side.head->rows * width_;
      for (int v = 0; v < NV; ++v) {
        Index starts[L];
        for (int i = 0; i < L; ++i) {
          starts[i] = side.rows[first + lesser<Index>(v * L + i, count - 1)] * width_;
        }
        for (Index k = 0; k < padded_; k += L) {
          Vec<T> square[L];
          WM_UNROLL for (int i = 0; i < L; ++i) square[i] = shifted(values, starts[i], k, end);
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
  void arguments(int seat, Index first, Index count, T* strip) const {
    const Measure measure = tiling_.formula.measure;
    for (Index s = 0; s < count; s += Rows) {
      T* out = strip + s * kPanel;
      if (measure == Measure::square) {
        tile<Measure::square, Rows>(panel(seat), first + s, out);
      } else if (measure == Measure::absolute) {
        tile<Measure::absolute, Rows>(panel(seat), first + s, out);
      } else {
        tile<Measure::dot, Rows>(panel(seat), first + s, out);
      }
    }
  }

 private:
  T* panel(int seat) const { return panels_ + seat * (padded_ + 1) * kPanel; }

  // Columns k to k + L of a row. Lanes past its end hold the next row's values, or zero.
  template <class U>
  WM_INLINE Vec<T> shifted(const U* values, Index start, Index k, Index end) const {
    const U* from = values + start + k;
    U last[L];
    if (__builtin_expect(start + k + L > end, 0)) {
      for (int i = 0; i < L; ++i) last[i] = start + k + i < end ? from[i] : 0;
      from = last;
    }
    Vec<U, L * sizeof(U)> raw;
    Vec<double, L * sizeof(double)> shift;
    std::memcpy(&raw, from, sizeof raw);
    std::memcpy(&shift, shift_ + k, sizeof shift);
    return __builtin_convertvector(__builtin_convertvector(raw, decltype(shift)) - shift, Vec<T>);
  }

  template <Measure M, int Rows>
  WM_INLINE void tile(const T* packed, Index first, T* out) const {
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
  Buffer<T> sources_, offsets_, panels_;
};

}  // namespace
}  // namespace wm::WM_ISA
