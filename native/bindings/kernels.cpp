// Bindings for computed and stored kernel values.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "cells.hpp"
#include "columns.hpp"
#include "tiles.hpp"

namespace wm {
namespace {

using Picks = std::optional<In<Index>>;

// A float32 or float64 matrix whose rows may lie apart.
template <class... Access>
using Strided = nb::ndarray<Access..., nb::ndim<2>, nb::device::cpu>;

template <class Array>
bool is_single(const Array& matrix) {
  const bool single = matrix.dtype() == nb::dtype<float>();
  require(single || matrix.dtype() == nb::dtype<double>(), "a matrix must be float32 or float64");
  require(matrix.size() == 0 || matrix.shape(1) == 1 || matrix.stride(1) == 1,
          "the rows of a matrix must be contiguous");
  return single;
}

Span span(const Picks& picks, Index all) {
  return picks ? Span{picks->data(), Index(picks->size())} : Span{nullptr, all};
}

Destination destination(Strided<>& out, const Picks& places, Span rows, Span columns) {
  require(Index(places ? places->size() : out.shape(0)) == rows.size &&
              Index(out.shape(1)) >= columns.size,
          "the result has the wrong shape");
  return {out.data(), out.stride(0), span(places, rows.size)};
}

// A formula between two matrices. Python keeps them and their norms alive.
class Tiles {
 public:
  Tiles(Measure measure, const char* link, double scale, double offset, int degree,
        std::optional<In<double>> shift, bool counted, const HeldMatrix& source_head,
        const HeldMatrix* source_tail, In<double> source_norms, const HeldMatrix& target_head,
        const HeldMatrix* target_tail, In<double> target_norms)
      : formula_{measure, WM_CHOSEN(link_number)(link),    scale,  offset,
                 degree,  shift ? shift->data() : nullptr, counted},
        shift_(shift),
        sources_{&source_head, source_tail, source_norms.data(), {}},
        targets_{&target_head, target_tail, target_norms.data(), {}} {
    require(formula_.link >= 0, "there is no such link");
    require(Index(source_norms.size()) == source_head.rows &&
                Index(target_norms.size()) == target_head.rows,
            "there must be one norm per row");
    require(source_head.width == target_head.width && !source_head.starts == !target_head.starts &&
                source_head.bytes == target_head.bytes,
            "sources and targets must be stored alike");
    require(source_head.starts || source_head.width > 0, "dense rows need a column");
    require(!shift || Index(shift->size()) == source_head.width, "the shift has the wrong width");
  }

  void store(const Picks& sources, const Picks& targets, Strided<> out, const Picks& places,
             int threads) const {
    const Tiling t = tiling(sources, targets, is_single(out), threads);
    WM_CHOSEN(store_tiles)(t, destination(out, places, t.sources.rows, t.targets.rows));
  }

  void sum(const Picks& sources, const Picks& targets, In<double> coefficients, Out<double> out,
           bool single, int threads) const {
    const Tiling t = tiling(sources, targets, single, threads);
    require(Index(coefficients.size()) == t.sources.rows.size &&
                Index(out.size()) == t.targets.rows.size,
            "coefficients or result have the wrong length");
    WM_CHOSEN(sum_tiles)(t, coefficients.data(), out.data());
  }

  void sum_near(const Picks& sources, const Picks& targets, In<double> coefficients,
                Out<double> out, bool single, int threads, In<std::int32_t> of_row,
                In<bool, 2> near) const {
    const Tiling t = tiling(sources, targets, single, threads);
    require(Index(coefficients.size()) == t.sources.rows.size &&
                Index(out.size()) == t.targets.rows.size && near.shape(0) == near.shape(1) &&
                Index(of_row.size()) == sources_.head->rows && sources_.head == targets_.head,
            "coefficients, cells or result have the wrong length");
    wm::sum_near(t, {of_row.data(), near.data(), Index(near.shape(0))}, coefficients.data(),
                 out.data());
  }

  void scatter(const Picks& targets, const HeldMatrix& coefficients, Out<double, 2> out,
               bool single, int threads) const {
    const Tiling t = tiling({}, targets, single, threads);
    const Index padded = (t.targets.rows.size + kWidestPanel - 1) / kWidestPanel * kWidestPanel;
    require(coefficients.starts && coefficients.rows == t.sources.rows.size &&
                Index(out.shape(0)) == coefficients.width && Index(out.shape(1)) >= padded,
            "coefficients or result have the wrong shape");
    WM_CHOSEN(scatter_tiles)(t, coefficients, out.data(), out.shape(1));
  }

  Tiling whole() const { return tiling({}, {}, false, 1); }

 private:
  Tiling tiling(const Picks& sources, const Picks& targets, bool single, int threads) const {
    Tiling tiling{formula_, sources_, targets_, single, threads};
    tiling.sources.rows = span(sources, sources_.head->rows);
    tiling.targets.rows = span(targets, targets_.head->rows);
    return tiling;
  }

  Formula formula_;
  std::optional<In<double>> shift_;
  Side sources_, targets_;
};

Stored stored(const Strided<nb::ro>& matrix) {
  return {matrix.data(), matrix.stride(0), is_single(matrix)};
}

void combine(Strided<nb::ro> matrix, In<Index> rows, In<double> coefficients, const Picks& columns,
             Out<double> out, int threads) {
  const Span picked = span(columns, matrix.shape(1));
  require(rows.size() == coefficients.size() && Index(out.size()) == picked.size,
          "coefficients or result have the wrong length");
  WM_CHOSEN(combine)(stored(matrix), span(rows, 0), coefficients.data(), picked, out.data(),
                     threads);
}

void gather(Strided<nb::ro> matrix, In<Index> rows, In<Index> columns, Strided<> out,
            const Picks& places, int threads) {
  require(is_single(matrix) == is_single(out), "the result has the wrong type");
  const Span r = span(rows, 0), c = span(columns, 0);
  WM_CHOSEN(gather)(stored(matrix), r, c, destination(out, places, r, c), threads);
}

void mirror(Strided<> matrix, Index band, int threads) {
  require(band > 0 && band % 64 == 0, "the band must be a multiple of 64");
  const Span all{nullptr, Index(matrix.shape(0))};
  WM_CHOSEN(mirror)(destination(matrix, {}, all, all), is_single(matrix), band, threads);
}

void transpose(Strided<nb::ro> matrix, Strided<> out, int threads) {
  require(!is_single(matrix) && !is_single(out), "only float64 can be transposed");
  const Span rows{nullptr, Index(matrix.shape(0))}, columns{nullptr, Index(matrix.shape(1))};
  WM_CHOSEN(transpose_block)(stored(matrix), rows.size, columns.size,
                             destination(out, {}, columns, rows), threads);
}

void count_split(const HeldMatrix& matrix, In<Index> frequent, Out<Index, 2> starts, int threads) {
  require(starts.shape(0) == 2 && Index(starts.shape(1)) == matrix.rows + 1, "wrong shape");
  split_columns(matrix, span(frequent, 0), {nullptr, nullptr, &starts(0, 0)},
                {nullptr, nullptr, &starts(1, 0)}, threads);
}

// The tail's entries follow the head's in `values` and `columns`.
void fill_split(const HeldMatrix& matrix, In<Index> frequent, Out<Index, 2> starts,
                Out<double> values, Out<std::int32_t> columns, int threads) {
  const Index head = starts(0, matrix.rows), all = head + starts(1, matrix.rows);
  require(Index(values.size()) == all && Index(columns.size()) == all, "wrong length");
  if (all == 0) return;
  split_columns(matrix, span(frequent, 0), {values.data(), columns.data(), &starts(0, 0)},
                {values.data() + head, columns.data() + head, &starts(1, 0)}, threads);
}

void norms(const HeldMatrix& matrix, std::optional<In<double>> shift, Out<double> out,
           int threads) {
  require(Index(out.size()) == matrix.rows, "the result has the wrong length");
  require(!shift || (!matrix.starts && Index(shift->size()) == matrix.width), "wrong shift");
  shifted_norms(matrix, shift ? shift->data() : nullptr, out.data(), threads);
}

void copy_shifted(const HeldMatrix& matrix, std::optional<In<double>> shift, Out<float, 2> out,
                  int threads) {
  require(!matrix.starts && Index(out.shape(0)) == matrix.rows &&
              Index(out.shape(1)) == matrix.width &&
              (!shift || Index(shift->size()) == matrix.width),
          "the shift or the result has the wrong shape");
  shifted_copy(matrix, shift ? shift->data() : nullptr, out.data(), threads);
}

void bytes_of(const HeldMatrix& matrix, double origin, double unit, Out<std::uint8_t, 2> out,
              Out<double> norms, Out<double> errors, int threads) {
  require(Index(out.shape(0)) == matrix.rows && Index(out.shape(1)) >= matrix.width &&
              Index(norms.size()) == matrix.rows && errors.size() == norms.size(),
          "a result has the wrong shape");
  WM_CHOSEN(to_bytes)(matrix, origin, unit,
                      {out.data(), Index(out.shape(1)), norms.data(), errors.data()}, threads);
}

}  // namespace

void bind_kernels(nb::module_& m) {
  m.attr("WIDEST_PANEL") = kWidestPanel;
  m.attr("CLOSE_SHARE") = kCloseShare;
  nb::enum_<Measure>(m, "Measure")
      .value("dot", Measure::dot)
      .value("expanded_square", Measure::expanded_square)
      .value("mended_square", Measure::mended_square)
      .value("square", Measure::square)
      .value("absolute", Measure::absolute);
  const auto out = "out"_a.noconvert();
  nb::class_<Tiles>(m, "Tiles")
      .def(nb::init<Measure, const char*, double, double, int, std::optional<In<double>>, bool,
                    const HeldMatrix&, const HeldMatrix*, In<double>, const HeldMatrix&,
                    const HeldMatrix*, In<double>>(),
           "measure"_a, "link"_a, "scale"_a, "offset"_a, "degree"_a, "shift"_a.none(), "counted"_a,
           "source_head"_a, "source_tail"_a.none(), "source_norms"_a.noconvert(), "target_head"_a,
           "target_tail"_a.none(), "target_norms"_a.noconvert())
      .def("store", &Tiles::store, "sources"_a.none(), "targets"_a.none(), out, "places"_a.none(),
           "threads"_a, ReleaseGil())
      .def("sum", &Tiles::sum, "sources"_a.none(), "targets"_a.none(), "coefficients"_a, out,
           "single"_a, "threads"_a, ReleaseGil())
      .def("sum_near", &Tiles::sum_near, "sources"_a.none(), "targets"_a.none(), "coefficients"_a,
           out, "single"_a, "threads"_a, "of_row"_a, "near"_a, ReleaseGil())
      .def("whole", &Tiles::whole, nb::keep_alive<0, 1>())
      .def("scatter", &Tiles::scatter, "targets"_a.none(), "coefficients"_a, out, "single"_a,
           "threads"_a, ReleaseGil());
  m.def("combine", combine, "matrix"_a, "rows"_a, "coefficients"_a, "columns"_a.none(), out,
        "threads"_a, ReleaseGil());
  m.def("gather", gather, "matrix"_a, "rows"_a, "columns"_a, out, "places"_a.none(), "threads"_a,
        ReleaseGil());
  m.def("mirror", mirror, "matrix"_a.noconvert(), "band"_a, "threads"_a, ReleaseGil());
  m.def("transpose", transpose, "matrix"_a, out, "threads"_a, ReleaseGil());
  m.def("count_split", count_split, "matrix"_a, "frequent"_a, "starts"_a.noconvert(), "threads"_a,
        ReleaseGil());
  m.def("fill_split", fill_split, "matrix"_a, "frequent"_a, "starts"_a.noconvert(),
        "values"_a.noconvert(), "columns"_a.noconvert(), "threads"_a, ReleaseGil());
  m.def("shifted_copy", copy_shifted, "matrix"_a, "shift"_a.none(), out, "threads"_a, ReleaseGil());
  m.def("to_bytes", bytes_of, "matrix"_a, "origin"_a, "unit"_a, out, "norms"_a.noconvert(),
        "errors"_a.noconvert(), "threads"_a, ReleaseGil());
  m.def("shifted_norms", norms, "matrix"_a, "shift"_a.none(), out, "threads"_a, ReleaseGil());
}

}  // namespace wm
