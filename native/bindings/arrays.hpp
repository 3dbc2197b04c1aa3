// The array types that cross the language border. Indices are trusted: Python checks them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "matrix.hpp"

namespace wm {

namespace nb = nanobind;
using namespace nb::literals;

template <class T, int Dimensions = 1>
using In = nb::ndarray<const T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// Bind with "name"_a.noconvert(), or the result would go into a temporary copy.
template <class T, int Dimensions = 1>
using Out = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Hands a vector to NumPy without copying it. Needs the GIL.
template <class T>
nb::ndarray<nb::numpy, T, nb::ndim<1>> to_numpy(std::vector<T>&& values) {
  auto* owned = new std::vector<T>(std::move(values));
  nb::capsule owner(owned, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return {owned->data(), {owned->size()}, owner};
}

// Python's `Matrix`: a view that keeps its arrays alive.
struct HeldMatrix : Matrix {
  nb::ndarray<nb::ro> held[3];
};

}  // namespace wm
