// H = R'R with R upper triangular, kept up to date as rows and columns of H come and go.
#pragma once

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

// Rows hold zeros around their entries, so that every loop runs over whole, aligned vectors.
class Cholesky {
 public:
  explicit Cholesky(Index capacity)
      : stride_((round_up(capacity, 8) + kWide * L) | 8),
        values_((capacity + kPanel) * stride_),
        inverses_(capacity),
        work_(kMostVectors * stride_) {}

  // Factors the first H, of `count` rows, and returns how many it has `kept`: those whose pivot
  // is `sound(i, pivot)`. `fill(i, first, to)` writes row i of H, from column `first` on.
  template <class Fill, class Sound>
  Index factor(Index count, const Fill& fill, const Sound& sound, Index* kept) {
    const Index end = round_up(count, L);
    for (Index first = 0; first < count; first += kPanel) {
      const Index rows = lesser<Index>(kPanel, count - first), done = size_;
      std::memset(row(done), 0, sizeof(double) * stride_ * kPanel);
      for (Index r = 0; r < rows; ++r) fill(first + r, first, row(done + r));
      for (Index j = first; done && j < end; j += kWide * L) eliminate(first, j);
      for (Index i = first; i < first + rows; ++i) {
        double *own = row(done + i - first), *to = row(size_);
        for (Index k = done; k < size_; ++k) {
          add_scaled(own + first, -row(k)[i], row(k) + first, end - first);
        }
        if (!sound(i, own[i])) continue;
        const double inverse = inverses_[size_] = 1 / __builtin_sqrt(own[i]);
        for (Index j = first; j < end; ++j) to[j] = j < i ? 0 : inverse * own[j];
        kept[size_++] = i;
      }
    }
    for (Index r = 0; size_ < count && r < size_; ++r) {
      for (Index c = 0; c < count; ++c) row(r)[c] = c < size_ ? row(r)[kept[c]] : 0;
    }
    return size_;
  }

  // b <- R'^-1 b, for `Count` vectors that lie `gap` apart.
  template <int Count>
  void forward(double* b, Index gap) const {
    static_assert(Count <= kMostVectors);
    const Index end = round_up(size_, L);
    for (int c = 0; c < Count; ++c) {
      for (Index i = 0; i < end; ++i) work_[c * stride_ + i] = i < size_ ? b[c * gap + i] : 0;
    }
    for (Index i = 0; i < size_; ++i) {
      double solved[Count];
      WM_UNROLL for (int c = 0; c < Count; ++c) {
        b[c * gap + i] = solved[c] = work_[c * stride_ + i] * inverses_[i];
      }
      const double* entries = row(i);
      double* rest = work_;
      const Index stride = stride_;
      for (Index j = (i + 1) / L * L; j < end; j += L) {
        const Vec<double> r = load(entries + j);
        WM_UNROLL for (int c = 0; c < Count; ++c) {
          store(rest + c * stride + j, load(rest + c * stride + j) - solved[c] * r);
        }
      }
    }
  }

  // b <- R^-1 b, a vector's worth of rows at a time.
  void backward(double* b) const {
    const Index end = round_up(size_, L);
    double* solved = work_;
    for (Index first = end - L; first >= 0; first -= L) {
      const Index count = lesser<Index>(L, size_ - first);
      Vec<double> sums[L] = {};
      for (Index j = first + L; j < end; j += L) {
        const Vec<double> known = load(solved + j);
        WM_UNROLL for (int r = 0; r < L; ++r) sums[r] += load(row(first + r) + j) * known;
      }
      store(solved + first, Vec<double>{});
      for (Index i = first + count - 1; i >= first; --i) {
        double rest = b[i] - lane_sum(sums[i - first]);
        for (Index j = first + count - 1; j > i; --j) rest -= row(i)[j] * solved[j];
        b[i] = solved[i] = rest * inverses_[i];
      }
    }
  }

  // Takes the new column of H after `forward`, and the square of the new diagonal entry of R.
  void append(const double* column, double pivot) {
    for (Index i = 0; i < size_; ++i) row(i)[size_] = column[i];
    std::memset(row(size_), 0, sizeof(double) * stride_);
    row(size_)[size_] = __builtin_sqrt(pivot);
    inverses_[size_] = 1 / row(size_)[size_];
    ++size_;
  }

  // Closes up column k, then rotates away what that leaves below the diagonal.
  void remove(Index k) {
    --size_;
    for (Index i = 0; i <= size_; ++i) {
      const Index from = greater(k, i - 1);
      std::memmove(row(i) + from, row(i) + from + 1, sizeof(double) * (size_ - from));
      row(i)[size_] = 0;
    }
    for (Index i = k; i < size_; ++i) {
      double *above = row(i), *below = row(i + 1);
      const double inverse = 1 / __builtin_sqrt(above[i] * above[i] + below[i] * below[i]);
      const double cosine = above[i] * inverse, sine = below[i] * inverse;
      for (Index j = i / L * L, end = size_; j < end; j += L) {
        const Vec<double> a = load(above + j), b = load(below + j);
        store(above + j, cosine * a + sine * b);
        store(below + j, cosine * b - sine * a);
      }
      below[i] = 0;
      inverses_[i] = inverse;
    }
  }

 private:
  static constexpr int L = kLanes<double>, kMostVectors = 3;
  // Rows that are factored together, and vectors of each: as many as the registers hold.
  static constexpr int kPanel = 8, kWide = L == 8 ? 3 : 1;

  // Takes the finished rows out of the panel's, which stand for the columns from `first` on.
  void eliminate(Index first, Index column) {
    Vec<double> sums[kPanel][kWide] = {};
    for (Index k = 0; k < size_; ++k) {
      const double* entries = row(k);
      WM_EACH(w, kWide) {
        const Vec<double> values = load(entries + column + w * L);
        WM_EACH(r, kPanel) sums[r][w] += entries[first + r] * values;
      }
    }
    WM_EACH(r, kPanel) WM_EACH(w, kWide) {
      double* to = row(size_ + r) + column + w * L;
      store(to, load(to) - sums[r][w]);
    }
  }

  double* row(Index i) const { return values_ + i * stride_; }

  const Index stride_;
  Index size_ = 0;
  Buffer<double> values_, inverses_, work_;
};

}  // namespace
}  // namespace wm::WM_ISA
