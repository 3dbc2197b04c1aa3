// The rows of a working set's matrix, which may be copied or computed when first asked for.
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
    const Index slot = source_->fetched++ % s.capacity, count = i < s.count ? s.count : 0;
    if (s.fetched >= s.capacity) s.ready[s.owners[slot]] = nullptr;
    s.owners[slot] = i;
    T* to = values_ + slot * stride_;
    if (s.computed && count) s.computed->write(i, to);
    for (const Index* cut = s.cuts; !s.computed && *cut < count; ++cut) {
      const Index first = cut[0], end = cut[1], origin = s.places[first];
      const double* from = s.matrix->at(s.places[i], origin);
      if (s.consecutive) {
        for (Index c = first; c < end; ++c) to[c] = T(from[c - first] - s.shift);
      } else {
        for (Index c = first; c < end; ++c) to[c] = T(from[s.places[c] - origin] - s.shift);
      }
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
