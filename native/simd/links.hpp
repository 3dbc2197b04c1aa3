// The functions that turn a product or a distance into a kernel value.
#pragma once

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

constexpr double kLog2E = 1.4426950408889634;

// 2^r on [-1/2, 1/2], exact at 0. The relative error of the polynomial is below 1e-7.
WM_INLINE Vec<float> exp2_near_zero(Vec<float> r) {
  Vec<float> p = r * 0.0013264728798657137f + 0.009671513939322973f;
  p = p * r + 0.05550733751304804f;
  p = p * r + 0.24022242065486987f;
  p = p * r + 0.6931469775873486f;
  return p * r + 1.0f;
}

// The same, below 1e-17.
WM_INLINE Vec<double> exp2_near_zero(Vec<double> r) {
  Vec<double> p = r * 4.4549605981865186e-10 + 7.072585949269223e-09;
  p = p * r + 1.0178062445845774e-07;
  p = p * r + 1.321544258792169e-06;
  p = p * r + 1.525273382983612e-05;
  p = p * r + 0.0001540353044173605;
  p = p * r + 0.0013333558146416936;
  p = p * r + 0.009618129107606888;
  p = p * r + 0.0555041086648216;
  p = p * r + 0.24022650695910097;
  p = p * r + 0.6931471805599453;
  return p * r + 1.0;
}

// 2^min(x, 0). Rounding can push a distance below zero, hence the min. NaN stays NaN.
template <class T>
WM_INLINE Vec<T> exp2_negative(Vec<T> x) {
#if defined(__AVX512F__)
  // The masked forms keep GCC from warning about its own undefined vectors.
  if constexpr (sizeof(T) == 4) {
    x = _mm512_maskz_min_ps(0xffff, Vec<T>{}, x);
    const Vec<T> r = _mm512_maskz_reduce_ps(0xffff, x, 8);
    return _mm512_maskz_scalef_ps(0xffff, exp2_near_zero(r), x - r);
  } else {
    x = _mm512_maskz_min_pd(0xff, Vec<T>{}, x);
    const Vec<T> r = _mm512_maskz_reduce_pd(0xff, x, 8);
    return _mm512_maskz_scalef_pd(0xff, exp2_near_zero(r), x - r);
  }
#else
  constexpr int kMantissa = sizeof(T) == 4 ? 23 : 52;
  constexpr T kBias = sizeof(T) == 4 ? 127 : 1023;
  // Adding this rounds x to an integer and leaves that integer plus the bias in the lowest bits.
  constexpr T kRounder = T(1ll << kMantissa) + kBias;
  x = greater(splat(-kBias), lesser(Vec<T>{}, x));
  const Vec<T> rounded = x + kRounder;
  return exp2_near_zero(x - (rounded - kRounder)) * (Vec<T>)((Bits<T>)rounded << kMantissa);
#endif
}

// Its argument is already scaled by log2(e).
template <class T>
struct Exp {
  WM_INLINE Vec<T> operator()(Vec<T> x) const { return exp2_negative<T>(x); }
};

template <class T>
struct Tanh {
  WM_INLINE Vec<T> operator()(Vec<T> x) const {
    const Vec<T> e = exp2_negative<T>(magnitude(x) * T(-2 * kLog2E));
    const Vec<T> value = (1 - e) / (1 + e);
    return x < 0 ? -value : value;
  }
};

template <class T>
struct Power {
  int degree;
  WM_INLINE Vec<T> operator()(Vec<T> x) const {
    if (degree == 1) return x;
    if (degree == 2) return x * x;
    if (degree == 3) return x * x * x;
    Vec<T> result = splat(T(1));
    for (int rest = degree; rest; rest >>= 1, x *= x) {
      if (rest & 1) result *= x;
    }
    return result;
  }
};

}  // namespace
}  // namespace wm::WM_ISA
