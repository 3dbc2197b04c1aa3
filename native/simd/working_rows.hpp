// The rows of a working set's matrix, which may be copied from a larger one when first asked for.
#pragma once

#include "vector.hpp"
#include "working_set.hpp"

namespace wm::WM_ISA {
namespace {

template <class T>
class WorkingRows {
 public:
  explicit WorkingRows(const WorkingSet& set)
      : values_(static_cast<T*>(set.matrix)), stride_(set.stride), source_(set.source) {}

  WM_INLINE const T* operator()(Index i) const {
    if (!source_) return values_ + i * stride_;
    return source_->ready[i] ? static_cast<const T*>(source_->ready[i]) : fetch(i);
  }

  T diagonal(Index i) const {
    return source_ ? T(source_->diagonal[i] - source_->shift) : values_[i * stride_ + i];
  }

 private:
  __attribute__((noinline)) const T* fetch(Index i) const {
    const Source s = *source_;
    T* __restrict to = values_ + source_->fetched++ * stride_;
    const Index count = i < s.count ? s.count : 0, split = lesser(s.first_run, count);
    const double* from = s.values + (count ? s.places[i] : 0) * s.stride;
    if (split > 0) {
      const double *first = from + s.places[0], *second = from + s.places[count - 1] - (count - 1);
      for (Index c = 0; c < split; ++c) to[c] = T(first[c] - s.shift);
      for (Index c = split; c < count; ++c) to[c] = T(second[c] - s.shift);
    } else {
      for (Index c = 0; c < count; ++c) to[c] = T(from[s.places[c]] - s.shift);
    }
    for (Index c = count; c < stride_; ++c) to[c] = T(-s.shift);
    return static_cast<const T*>(s.ready[i] = to);
  }

  T* const values_;
  const Index stride_;
  Source* const source_;
};

}  // namespace
}  // namespace wm::WM_ISA
