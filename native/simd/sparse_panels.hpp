// Two ways to multiply sparse sources with a panel of NV vectors of targets.
//
// Both keep the panel column by column, and a source visits only the columns in which it has a
// value. A panel takes kExtra cells and then kColumn for each column, all zero at first.
#pragma once

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

// A source's value in the column that starts at cell `place` of a panel.
template <class T>
struct Entry {
  int place;
  T value;
};

// For any values.
template <class T, int NV>
struct ValuePanel {
  static constexpr int L = kLanes<T>, kColumn = NV * L, kExtra = 0;

  static WM_INLINE void put(T* cells, int column, Index target, T value) {
    cells[column * kColumn + target] = value;
  }

  static WM_INLINE void add_products(Vec<T> (&sums)[NV], const T* cells, const Entry<T>* e,
                                     const Entry<T>* end) {
    // Two sets of sums, since each product must wait for the one before it.
    Vec<T> odd[NV] = {};
    for (; e + 1 < end; e += 2) {
      WM_EACH(v, NV) sums[v] += load(cells + e[0].place + v * L) * e[0].value;
      WM_EACH(v, NV) odd[v] += load(cells + e[1].place + v * L) * e[1].value;
    }
    if (e < end) {
      WM_EACH(v, NV) sums[v] += load(cells + e->place + v * L) * e->value;
    }
    WM_EACH(v, NV) sums[v] += odd[v];
  }
};

// For rows that each repeat one value, such as 1. A product is then the two values times a count of
// shared columns. A cell holds one byte for each of several targets, so one addition counts for
// all.
template <class T, int NV>
struct CountPanel {
  static constexpr int L = kLanes<T>, kBytesInCell = sizeof(T), kWords = NV / kBytesInCell;
  static constexpr int kColumn = kWords * L, kExtra = NV * L;
  typedef std::uint64_t Word __attribute__((vector_size(kBytes)));

  // The targets' values lie before the first column.
  static WM_INLINE void put(T* cells, int column, Index target, T value) {
    const Index v = target / L, cell = column * kColumn + v / kBytesInCell * L + target % L;
    reinterpret_cast<unsigned char*>(cells + cell)[v % kBytesInCell] = 1;
    cells[target - kExtra] = value;
  }

  static WM_INLINE void add_products(Vec<T> (&sums)[NV], const T* cells, const Entry<T>* e,
                                     const Entry<T>* end) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    if (e == end) return;
    const T own = e->value;
    Word counts[kWords] = {};
    for (; e + 1 < end; e += 2) {
      WM_EACH(w, kWords) {
        counts[w] +=
            (Word)load(cells + e[0].place + w * L) + (Word)load(cells + e[1].place + w * L);
      }
    }
    if (e < end) {
      WM_EACH(w, kWords) counts[w] += (Word)load(cells + e->place + w * L);
    }
    // A small integer in the lowest bits of this number adds itself to it.
    const Vec<T> base = splat(T(1ll << kMantissa<T>));
    WM_EACH(v, NV) {
      const Bits<T> count = (Bits<T>)(counts[v / kBytesInCell] >> 8 * (v % kBytesInCell)) & 255;
      sums[v] += ((Vec<T>)(count | (Bits<T>)base) - base) * (load(cells - kExtra + v * L) * own);
    }
  }
};

}  // namespace
}  // namespace wm::WM_ISA
