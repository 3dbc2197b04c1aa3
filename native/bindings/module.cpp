// The extension module: the runtime's switches, the matrix view, and one call per area.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "arrays.hpp"
#include "dispatch.hpp"

namespace wm {

void bind_kernels(nb::module_& m);
void bind_solvers(nb::module_& m);
void bind_problems(nb::module_& m);
void bind_svmlight(nb::module_& m);
void bind_linear(nb::module_& m);
void bind_shapley(nb::module_& m);

namespace {

std::atomic<int> thread_limit{1};

// In the order of InstructionSet.
std::vector<std::string> instruction_sets() {
  std::vector<std::string> names{"baseline", "avx2", "avx512"};
  names.resize(static_cast<int>(widest_instruction_set()) + 1);
  return names;
}

void use_instruction_set(const std::string& name) {
  const auto names = instruction_sets();
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "this processor lacks that instruction set");
  instruction_set = static_cast<InstructionSet>(found - names.begin());
}

template <class T>
HeldMatrix dense_matrix(In<T, 2> values) {
  const Index rows = values.shape(0), width = values.shape(1);
  return {{rows, width, sizeof(T) == 4, values.data(), nullptr, nullptr},
          {nb::ndarray<nb::ro>(values)}};
}

HeldMatrix byte_matrix(In<std::uint8_t, 2> values) {
  const Index rows = values.shape(0), width = values.shape(1);
  require(width % 64 == 0, "rows of bytes must be padded to whole cache lines");
  return {{rows, width, false, values.data(), nullptr, nullptr, true},
          {nb::ndarray<nb::ro>(values)}};
}

// The time of a product of two bytes, in products of two floats.
double byte_product_cost() {
#ifdef WM_X86
  return has_vnni() ? 0.25 : 0.6;
#else
  return 2;
#endif
}

template <class T>
HeldMatrix sparse_matrix(In<T> values, In<std::int32_t> columns, In<Index> starts, Index width) {
  const Index rows = Index(starts.size()) - 1;
  require(rows >= 0 && values.size() == columns.size() && starts(rows) <= Index(values.size()),
          "the parts of a CSR matrix disagree in length");
  return {{rows, width, sizeof(T) == 4, values.data(), columns.data(), starts.data()},
          {nb::ndarray<nb::ro>(values), nb::ndarray<nb::ro>(columns), nb::ndarray<nb::ro>(starts)}};
}

template <class T>
void bind_matrices(nb::module_& m) {
  m.def("dense_matrix", dense_matrix<T>, "values"_a.noconvert());
  m.def("sparse_matrix", sparse_matrix<T>, "values"_a.noconvert(), "columns"_a, "starts"_a,
        "width"_a);
}

}  // namespace
}  // namespace wm

// threadpoolctl finds these two by name.
extern "C" NB_EXPORT int widemargin_get_thread_limit() { return wm::thread_limit; }
extern "C" NB_EXPORT void widemargin_set_thread_limit(int limit) { wm::thread_limit = limit; }

NB_MODULE(_native, m) {
  using namespace wm;
  nb::set_leak_warnings(false);  // A daemon thread may still hold a model when Python exits.
  m.def("instruction_sets", instruction_sets);
  m.def("use_instruction_set", use_instruction_set);
  m.def("get_thread_limit", widemargin_get_thread_limit);
  m.def("set_thread_limit", widemargin_set_thread_limit);
  nb::class_<HeldMatrix>(m, "Matrix");
  bind_matrices<double>(m);
  bind_matrices<float>(m);
  m.def("byte_matrix", byte_matrix, "values"_a.noconvert());
  m.def("byte_product_cost", byte_product_cost);
  bind_kernels(m);
  bind_solvers(m);
  bind_problems(m);
  bind_svmlight(m);
  bind_linear(m);
  bind_shapley(m);
}
