// Vector types and helpers for the instruction set being compiled.
//
// Everything in native/simd but its entry points has internal linkage, and no template of the
// standard library is used: the linker would merge those across instruction sets.
#pragma once

#include <cstring>
#include <new>

#include "pool.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define WM_INLINED __attribute__((always_inline))
#define WM_INLINE inline WM_INLINED
#define WM_UNROLL _Pragma("GCC unroll 16")
#define WM_EACH(i, count) WM_UNROLL for (int i = 0; i < (count); ++i)

namespace wm::WM_ISA {
namespace {

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

template <class T, int Bytes>
struct VectorType {
  typedef T type __attribute__((vector_size(Bytes)));
};
template <class T, int Bytes = kBytes>
using Vec = typename VectorType<T, Bytes>::type;

// Integers as wide as T: what comparing two vectors gives.
template <class T>
using Bits = decltype(Vec<T>{} < Vec<T>{});

template <class T>
constexpr int kMantissa = sizeof(T) == 4 ? 23 : 52;
template <class T>
constexpr int kLanes = kBytes / sizeof(T);
template <class T>
constexpr T kInfinity = static_cast<T>(__builtin_inf());
template <class T>
constexpr T kEpsilon = static_cast<T>(sizeof(T) == 4 ? 0x1p-23 : 0x1p-52);

template <class T>
WM_INLINE Vec<T> load(const T* from) {
  Vec<T> vector;
  std::memcpy(&vector, from, kBytes);
  return vector;
}

template <class T>
WM_INLINE void store(T* to, Vec<T> vector) {
  std::memcpy(to, &vector, kBytes);
}

template <class T>
WM_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class V>
WM_INLINE V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class V>
WM_INLINE V greater(V a, V b) {
  return a > b ? a : b;
}

// The same in one instruction: beside a constant, GCC would compare and blend. The masked forms
// keep it from warning about its own undefined vectors.
#if defined(__x86_64__)
#if defined(__AVX512F__)
#define WM_X86_CALL(name) _mm512_maskz_##name(-1, a, b)
#elif defined(__AVX2__)
#define WM_X86_CALL(name) _mm256_##name(a, b)
#else
#define WM_X86_CALL(name) _mm_##name(a, b)
#endif
#define WM_X86_FORM(function, T, name) \
  [[maybe_unused]] WM_INLINE Vec<T> function(Vec<T> a, Vec<T> b) { return WM_X86_CALL(name); }
WM_X86_FORM(lesser, float, min_ps)
WM_X86_FORM(lesser, double, min_pd)
WM_X86_FORM(greater, float, max_ps)
WM_X86_FORM(greater, double, max_pd)
#endif

template <class V>
WM_INLINE V magnitude(V a) {
  return greater(a, -a);
}

// Written out by lanes, it would stay scalar for the sake of errno.
template <class V>
WM_INLINE V root(V a) {
  [[maybe_unused]] constexpr bool kSingle = sizeof(a[0]) == 4;
#if defined(__AVX512F__)
  return kSingle ? (V)_mm512_maskz_sqrt_ps(-1, (__m512)a) : (V)_mm512_maskz_sqrt_pd(-1, (__m512d)a);
#elif defined(__AVX2__)
  return kSingle ? (V)_mm256_sqrt_ps((__m256)a) : (V)_mm256_sqrt_pd((__m256d)a);
#elif defined(__x86_64__)
  return kSingle ? (V)_mm_sqrt_ps((__m128)a) : (V)_mm_sqrt_pd((__m128d)a);
#else
  for (unsigned i = 0; i < sizeof a / sizeof a[0]; ++i) a[i] = __builtin_sqrt(a[i]);
  return a;
#endif
}

// Folds the lanes of a vector into one value, halving it each time.
template <class V, class Fold>
WM_INLINE auto fold(V vector, Fold combine) {
  if constexpr (sizeof(V) == 2 * sizeof(vector[0])) {
    return combine(vector[0], vector[1]);
  } else {
    Vec<decltype(+vector[0]), sizeof(V) / 2> halves[2];
    std::memcpy(halves, &vector, sizeof(V));
    return fold(combine(halves[0], halves[1]), combine);
  }
}

template <class V>
WM_INLINE auto lane_sum(V vector) {
  return fold(vector, [](auto a, auto b) { return a + b; });
}

template <class V>
WM_INLINE auto lane_max(V vector) {
  return fold(vector, [](auto a, auto b) { return greater(a, b); });
}

WM_INLINE Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
WM_INLINE Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

template <class T>
T dot(const T* a, const T* b, Index size) {
  constexpr int L = kLanes<T>;
  Vec<T> even{}, odd{};
  Index i = 0;
  for (; i + 2 * L <= size; i += 2 * L) {
    even += load(a + i) * load(b + i);
    odd += load(a + i + L) * load(b + i + L);
  }
  T total = lane_sum(even + odd);
  for (; i < size; ++i) total += a[i] * b[i];
  return total;
}

template <class T, class U>
WM_INLINE void add_scaled(T* __restrict to, T factor, const U* __restrict from, Index size) {
  for (Index i = 0; i < size; ++i) to[i] += factor * from[i];
}

template <class T>
WM_INLINE Bits<T> lane_numbers() {
  Bits<T> numbers{};
  for (int lane = 0; lane < kLanes<T>; ++lane) numbers[lane] = lane;
  return numbers;
}

// While this lives, results too small to be normal become zero: many processors crawl on them.
struct FlushToZero {
#if defined(__x86_64__)
  const unsigned saved = _mm_getcsr();
  FlushToZero() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _mm_setcsr(saved); }
#endif
};

// Uninitialised memory on a cache line. Allocation can throw, which a body of parallel_for must
// catch.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index size)
      : memory_(::operator new(sizeof(T) * size + 64)),
        data_(reinterpret_cast<T*>((reinterpret_cast<std::uintptr_t>(memory_) + 63) / 64 * 64)) {}
  ~Buffer() { ::operator delete(memory_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  operator T*() const { return data_; }
  T* get() const { return data_; }

 private:
  void* memory_;  // The aligned form of `new` is several times slower for small sizes.
  T* data_;
};

}  // namespace
}  // namespace wm::WM_ISA
