// H = R'R with R upper triangular, kept up to date as rows and columns of H come and go.
#pragma once

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

class Cholesky {
 public:
  explicit Cholesky(Index capacity)
      : stride_(round_up(capacity, 8) | 8), values_(capacity * stride_) {}

  // b <- R'^-1 b, for `count` vectors that lie `gap` apart.
  void forward(double* b, int count, Index gap) const {
    for (Index i = 0; i < size_; ++i) {
      for (double* vector = b; vector < b + count * gap; vector += gap) {
        vector[i] /= row(i)[i];
        add_scaled(vector + i + 1, -vector[i], row(i) + i + 1, size_ - i - 1);
      }
    }
  }

  // b <- R^-1 b
  void backward(double* b) const {
    for (Index i = size_ - 1; i >= 0; --i) {
      b[i] = (b[i] - dot(row(i) + i + 1, b + i + 1, size_ - i - 1)) / row(i)[i];
    }
  }

  // Takes the new column of H after `forward`, and the square of the new diagonal entry of R.
  void append(const double* column, double pivot) {
    for (Index i = 0; i < size_; ++i) row(i)[size_] = column[i];
    row(size_)[size_] = __builtin_sqrt(pivot);
    ++size_;
  }

  // Closes up column k, then rotates away what that leaves below the diagonal.
  void remove(Index k) {
    --size_;
    for (Index i = 0; i <= size_; ++i) {
      const Index from = greater(k, i - 1);
      std::memmove(row(i) + from, row(i) + from + 1, sizeof(double) * (size_ - from));
    }
    for (Index i = k; i < size_; ++i) {
      double* __restrict above = row(i), * __restrict below = row(i + 1);
      const double length = __builtin_hypot(above[i], below[i]);
      const double cosine = above[i] / length, sine = below[i] / length;
      for (Index j = i; j < size_; ++j) {
        const double a = above[j], b = below[j];
        above[j] = cosine * a + sine * b;
        below[j] = cosine * b - sine * a;
      }
    }
  }

 private:
  double* row(Index i) const { return values_ + i * stride_; }

  const Index stride_;
  Index size_ = 0;
  Buffer<double> values_;
};

}  // namespace
}  // namespace wm::WM_ISA
