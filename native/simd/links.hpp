// The functions that turn a product or a distance into a kernel value.
//
// Each changes several vectors in place, a stage at a time: one vector's operations form a long
// chain, which alone would leave the processor waiting.
#pragma once

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

constexpr double kLog2E = 1.4426950408889634;

// A link takes its argument times kBase. One that is kWithNorms also takes the sum of the two rows'
// squared norms, on the same scale.
struct Link {
  static constexpr double kBase = 1;
  static constexpr bool kWithNorms = false;
};

// 2^r on [-1/2, 1/2], highest power first, exact at 0. Relative errors: below 1e-7 and 1e-17.
constexpr float kSingleTerms[] = {0.0013264728798657137f, 0.009671513939322973f,
                                  0.05550733751304804f,   0.24022242065486987f,
                                  0.6931469775873486f,    1.0f};
constexpr double kDoubleTerms[] = {
    4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07, 1.321544258792169e-06,
    1.525273382983612e-05,  0.0001540353044173605, 0.0013333558146416936,  0.009618129107606888,
    0.0555041086648216,     0.24022650695910097,   0.6931471805599453,     1.0};

template <class T, int N, int Terms>
WM_INLINE void polynomial(Vec<T> (&r)[N], const T (&terms)[Terms]) {
  Vec<T> p[N];
  WM_EACH(i, N) p[i] = r[i] * terms[0] + terms[1];
  WM_EACH(k, Terms - 2) { WM_EACH(i, N) p[i] = p[i] * r[i] + terms[k + 2]; }
  WM_EACH(i, N) r[i] = p[i];
}

// 2^min(x, 0): its argument is already scaled by log2(e). Rounding can push a distance below zero,
// hence the min. NaN stays NaN.
template <class T>
struct Exp : Link {
  static constexpr double kBase = kLog2E;
  static constexpr T kBias = sizeof(T) == 4 ? 127 : 1023;  // 2^-kBias comes out as 0.

  template <int N>
  WM_INLINE void operator()(Vec<T> (&x)[N]) const {
    Vec<T> whole[N];
    WM_EACH(i, N) x[i] = split(lesser(Vec<T>{}, x[i]), whole[i]);
    join(x, whole);
  }

  // 2^-x, for x from 0 to kBias.
  template <int N>
  static WM_INLINE void of_opposite(Vec<T> (&x)[N]) {
    Vec<T> whole[N];
    WM_EACH(i, N) x[i] = split_opposite(x[i], whole[i]);
    join(x, whole);
  }

 private:
  template <int N>
  static WM_INLINE void join(Vec<T> (&x)[N], const Vec<T> (&whole)[N]) {
    if constexpr (sizeof(T) == 4) {
      polynomial(x, kSingleTerms);
    } else {
      polynomial(x, kDoubleTerms);
    }
    WM_EACH(i, N) x[i] = scaled(x[i], whole[i]);
  }

  // `split` returns x less the nearest integer, and leaves that in a form that `scaled` takes.
#if defined(__AVX512F__)
  static WM_INLINE Vec<T> split(Vec<T> x, Vec<T>& whole) {
    Vec<T> rest;
    if constexpr (sizeof(T) == 4) {
      rest = _mm512_maskz_reduce_ps(0xffff, x, 8);
    } else {
      rest = _mm512_maskz_reduce_pd(0xff, x, 8);
    }
    whole = x - rest;
    return rest;
  }

  static WM_INLINE Vec<T> split_opposite(Vec<T> x, Vec<T>& whole) { return split(-x, whole); }

  static WM_INLINE Vec<T> scaled(Vec<T> value, Vec<T> whole) {
    if constexpr (sizeof(T) == 4) {
      return _mm512_maskz_scalef_ps(0xffff, value, whole);
    } else {
      return _mm512_maskz_scalef_pd(0xff, value, whole);
    }
  }
#else
  // Adding this rounds x to an integer and leaves that integer plus the bias in the lowest bits.
  static constexpr T kRounder = T(1ll << kMantissa<T>) + kBias;

  static WM_INLINE Vec<T> split(Vec<T> x, Vec<T>& whole) {
    x = greater(splat(-kBias), x);
    whole = x + kRounder;
    return x - (whole - kRounder);
  }

  static WM_INLINE Vec<T> split_opposite(Vec<T> x, Vec<T>& whole) {
    whole = kRounder - x;
    return (kRounder - whole) - x;
  }

  static WM_INLINE Vec<T> scaled(Vec<T> value, Vec<T> whole) {
    return value * (Vec<T>)((Bits<T>)whole << kMantissa<T>);
  }
#endif
};

template <class T>
struct Tanh : Link {
  template <int N>
  WM_INLINE void operator()(Vec<T> (&x)[N]) const {
    Vec<T> e[N];
    WM_EACH(i, N) e[i] = magnitude(x[i]) * T(-2 * kLog2E);
    Exp<T>{}(e);
    WM_EACH(i, N) x[i] = (x[i] < 0 ? e[i] - 1 : 1 - e[i]) / (1 + e[i]);
  }
};

template <class T>
struct Power : Link {
  int degree;

  template <int N>
  WM_INLINE void operator()(Vec<T> (&x)[N]) const {
    if (degree == 2) {
      WM_EACH(i, N) x[i] = x[i] * x[i];
    } else if (degree == 3) {
      WM_EACH(i, N) x[i] = x[i] * x[i] * x[i];
    } else if (degree != 1) {
      Vec<T> result[N];
      WM_EACH(i, N) result[i] = splat(T(1));
      for (int rest = degree; rest; rest >>= 1) {
        WM_EACH(i, N) result[i] *= rest & 1 ? x[i] : splat(T(1)), x[i] *= x[i];
      }
      WM_EACH(i, N) x[i] = result[i];
    }
  }
};

// p(s) exp(-s) for s = sqrt(-x), where p is 1, 1 + s or 1 + s + s^2 / 3.
template <class T>
struct Matern : Link {
  static constexpr double kBase = -kLog2E * kLog2E;
  int degree;

  template <int N>
  WM_INLINE void operator()(Vec<T> (&x)[N]) const {
    constexpr T kFirst = T(1 / kLog2E), kSecond = T(1 / (3 * kLog2E * kLog2E));
    const Vec<T> farthest = splat(Exp<T>::kBias * Exp<T>::kBias);
    // Rounding can leave a square below zero. Clearing the sign bit is the cheapest cure.
    const Bits<T> digits = ~(Bits<T>)splat(T(-0.0));
    Vec<T> t[N];
    WM_EACH(i, N) x[i] = t[i] = root(lesser(farthest, (Vec<T>)((Bits<T>)x[i] & digits)));
    Exp<T>::of_opposite(x);
    if (degree == 1) {
      WM_EACH(i, N) x[i] *= t[i] * kFirst + 1;
    } else if (degree == 2) {
      WM_EACH(i, N) x[i] *= (t[i] * kSecond + kFirst) * t[i] + 1;
    }
  }
};

template <class T>
struct Tanimoto : Link {
  static constexpr bool kWithNorms = true;

  template <int N>
  WM_INLINE void operator()(Vec<T> (&x)[N], const Vec<T> (&norms)[N]) const {
    WM_EACH(i, N) x[i] = norms[i] == 0 ? splat(T(1)) : x[i] / (norms[i] - x[i]);
  }
};

// Python names a link, and its place in this list is its number.
constexpr const char* kLinkNames[] = {"exp", "power", "tanh", "matern", "tanimoto"};

template <class T, class Body>
WM_INLINE void with_link(int number, int degree, const Body& body) {
  if (number == 0) body(Exp<T>{});
  if (number == 1) body(Power<T>{{}, degree});
  if (number == 2) body(Tanh<T>{});
  if (number == 3) body(Matern<T>{{}, degree});
  if (number == 4) body(Tanimoto<T>{});
}

}  // namespace
}  // namespace wm::WM_ISA
