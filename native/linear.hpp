// The loops of the linear machines. A row is read with one more column, whose value is `bias`.
#pragma once

#include "dispatch.hpp"
#include "matrix.hpp"

namespace wm {

struct Design {
  const Matrix& matrix;
  Span rows;
  double bias;
};

// A residual z has the multiplier cost * clip(slope * (z shrunk by epsilon), -cap, cap). When
// `one_sided`, the multiplier also has the sign of the row's target.
struct Loss {
  const double *targets, *costs;
  Index size;
  double epsilon, slope, cap;
  bool one_sided;
};

struct Slope {
  double pull, curvature;
};

// `rise` and `fall` are the steepest gains of the dual from raising or lowering one multiplier.
struct Gaps {
  double loss, gap, rise, fall;
};

// One call of dual coordinate descent. A free intercept has a positive `rho`.
struct Descent {
  const double* norms;
  double *multipliers, *weights;
  Index* active;
  Index active_size, visits;
  double goal, rho;
  double slack;  // rows held at a bound by this share of the worst violation are dropped
  std::uint64_t seed;
};

WM_DECLARE(
    // out[r] = <row r, weights>
    void row_products(const Design& design, const double* weights, double* out, int threads);
    // out[r] = <row r, row r>
    void row_norms(const Design& design, double* out, int threads);
    // out = sum over r of factors[r] * row r, or of its squared entries
    void row_sum(const Design& design, const double* factors, bool squares, double* out,
                 int threads);
    // out += sum over r of factors[r] * outer(row r, row r)
    void add_gram(const Design& design, const double* factors, double* out, int threads);
    // counts[r] = the entries of a dense row that are not zero
    void count_entries(const Matrix& matrix, Index* counts, int threads);
    void copy_entries(const Matrix& matrix, const Index* starts, void* values,
                      std::int32_t* columns, int threads);
    // The multipliers of the residuals, and whether each is strictly between its bounds.
    void multipliers_at(const Loss& loss, const double* residuals, double* multipliers,
                        bool* curved, int threads);
    // <multipliers, change> at residuals - step * change, and minus its derivative in the step
    Slope slope_at(const Loss& loss, const double* residuals, const double* change, double step);
    // The loss is squared when `cap` is infinite.
    Gaps row_gaps(const Loss& loss, const double* scores, const double* multipliers);
    // Returns the number of rows visited.
    Index descend(const Design& design, const Loss& loss, const Descent& descent);
    // The same for Crammer and Singer's machine, a row at a time. The loss's targets are class
    // numbers; multipliers (as shares of the cost) and weights have one column per class.
    Index descend_joint(const Design& design, const Loss& loss, const Descent& descent,
                        Index classes);
    // Coordinate descent on <gradient, d> + sum factors * (X d)^2 / 2 + sum penalties * |w + d|,
    // where the rows of `columns` are the columns of X. Updates w, and change = X d.
    void descend_l1(const Matrix& columns, const double* factors, const double* gradient,
                    const double* penalties, double* weights, double* change, int passes);)

}  // namespace wm
