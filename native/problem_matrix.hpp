// The kernel values among the rows of one small problem, whether they are stored or computed.
#pragma once

#include <memory>
#include <vector>

#include "problems.hpp"
#include "tiles.hpp"

namespace wm {

// Where the values of a batch come from: a stored matrix, or else tiles over dense rows.
struct KernelValues {
  Blocks matrix;  // k(a, b) is at row places[a] and column places[b]
  const Index* places;
  const Tiling* tiles;     // null if they are stored
  const double* diagonal;  // by row, for tiles
};

// The most variables in a working set whose rows are computed.
constexpr Index kMostComputed = 2048;

// The values of scratch memory that a thread needs for problems of up to so many variables.
Index scratch_size(const KernelValues& values, Index variables);

class ProblemMatrix {
 public:
  // `scratch` is aligned to cache lines.
  ProblemMatrix(const KernelValues& values, double* scratch, Index size)
      : values_(values), whole_(scratch), shrunk_(scratch + size / 16 * 8) {}

  // Turns to a problem. What has been copied stays if it is on the same rows, as folds are.
  void open(const Problem& problem);

  bool computed() const { return values_.tiles; }
  double largest() const { return largest_; }

  // Returns the matrix of some variables, without the variables themselves. Its rows are written as
  // they are asked for. If the problem has no constraint, a row of zeros follows.
  WorkingSet among(const std::vector<Index>& chosen, bool single);

  // out[r] = sum over k of moves[k] K[moved[k], r], for each row r of the problem.
  void multiply(const Index* moved, const double* moves, Index count, bool single, double* out);

 private:
  struct Copies {
    explicit Copies(double* memory) : memory(memory) {}

    double* memory;
    Source source{};
    std::vector<Index> places, cuts, owners;
    std::vector<double> diagonal;
    std::vector<const void*> ready;
    std::unique_ptr<TileRows> tile_rows;
    bool single = false, reusable = false;
  };

  void prepare(Copies& to, const std::vector<Index>& chosen, bool single) const;
  void compute_the_free(Copies& to, const std::vector<Index>& chosen);
  Tiling tiling(Span sources, Span targets, bool single) const;

  const KernelValues& values_;
  const Problem* problem_ = nullptr;
  const Index* rows_ = nullptr;
  std::vector<Index> places_, sources_;
  std::vector<Index> runs_;  // between two of these, the places count up by one within a block
  std::vector<double> diagonal_;
  std::vector<const double*> stored_rows_;
  Copies whole_, shrunk_;
  double largest_ = 0;
};

}  // namespace wm
