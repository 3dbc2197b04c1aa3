// Transposes a square of vectors in registers.
#pragma once

#include <utility>

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

template <class T, int Half, int... Lane>
WM_INLINE Vec<T> interleave(Vec<T> a, Vec<T> b, std::integer_sequence<int, Lane...>) {
  constexpr int L = kLanes<T>;
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (Half * L / 2 + Lane / 2 + Lane % 2 * L)...);
#else
  return __builtin_shuffle(a, b, Bits<T>{(Half * L / 2 + Lane / 2 + Lane % 2 * L)...});
#endif
}

template <class T>
WM_INLINE void transpose(Vec<T> (&rows)[kLanes<T>]) {
  constexpr int L = kLanes<T>;
  constexpr auto lanes = std::make_integer_sequence<int, L>{};
  WM_UNROLL for (int stage = 1; stage < L; stage *= 2) {
    Vec<T> mixed[L];
    WM_UNROLL for (int i = 0; i < L / 2; ++i) {
      mixed[2 * i] = interleave<T, 0>(rows[i], rows[i + L / 2], lanes);
      mixed[2 * i + 1] = interleave<T, 1>(rows[i], rows[i + L / 2], lanes);
    }
    WM_UNROLL for (int i = 0; i < L; ++i) rows[i] = mixed[i];
  }
}

}  // namespace
}  // namespace wm::WM_ISA
