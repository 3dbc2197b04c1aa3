// Sweeps panels of targets past strips of sources, and hands each strip of values to a sink.
//
// One thread sums all of a target's terms, in a fixed order, so the bits of a result do not depend
// on the number of threads.
#include "byte_tiles.hpp"
#include "close_pairs.hpp"
#include "sparse_tiles.hpp"

namespace wm::WM_ISA {
namespace {

// Sources per strip: it stays in the first-level cache, and float sums this short lose little.
constexpr Index kStrip = 24;

// Vectors per panel, by the number of registers.
constexpr int kDenseVectors = kBytes == 64 ? 4 : 2;
constexpr int kValueVectors = 4;
template <class T>
constexpr int kCountVectors = 8 * kLanes<T> <= kWidestPanel ? 8 : 4;

// Multiply-adds below which waking another thread costs more than it saves.
constexpr double kSerialWork = 3e5;

// From this many columns on, rows are asked for before they are needed.
constexpr Index kFetchedWidth = 32;

// Vectors that pass through the link function together.
constexpr int kLinked = 4;

WM_INLINE bool needs_norms(const Formula& formula) {
  bool needed = formula.measure == Measure::mended_square;
  with_link<double>(formula.link, 0, [&](auto link) { needed |= link.kWithNorms; });
  return needed;
}

// Writes `room` scaled norms, repeating the last of `count`. Only a row of zeros gets 0.
template <class T>
void load_norms(const Side& side, double scale, Index first, Index count, Index room, T* out) {
  constexpr double kLeast = sizeof(T) == 4 ? 1e-37 : 1e-307;
  for (Index i = 0; i < room; ++i) {
    const double norm = scale * side.squared_norms[side.rows[first + lesser(i, count - 1)]];
    out[i] = T(norm > 0 ? greater(norm, kLeast) : 0);
  }
}

// A strip of arguments, with the place of its sources and targets in the whole. Its norms are set
// only if the formula needs them.
template <class T, int NV>
struct Strip {
  static constexpr int L = kLanes<T>, kPanel = NV * L;
  const T *arguments, *source_norms, *target_norms;
  Index first_source, sources, first_target, targets;

  // Calls take(s, v, values) for vector v of the strip's row s, in order.
  template <class F, class Take>
  WM_INLINE void for_values(F link, const Take& take) const {
    constexpr int kTogether = kLinked > NV ? kLinked / NV : 1;
    Index s = 0;
    for (; s + kTogether <= sources; s += kTogether) visit<kTogether>(s, link, take);
    for (; kTogether > 1 && s < sources; ++s) visit<1>(s, link, take);
  }

 private:
  template <int Sources, class F, class Take>
  WM_INLINE void visit(Index s, F link, const Take& take) const {
    constexpr int N = NV > kLinked ? kLinked : Sources * NV;
    WM_EACH(part, Sources * NV / N) {
      Vec<T> x[N];
      WM_EACH(i, N) x[i] = load(arguments + s * kPanel + (part * N + i) * L);
      if constexpr (F::kWithNorms) {
        Vec<T> norms[N];
        WM_EACH(i, N) {
          const int at = part * N + i;
          norms[i] = load(target_norms + at % NV * L) + source_norms[s + at / NV];
        }
        link(x, norms);
      } else {
        link(x);
      }
      WM_EACH(i, N) take(s + (part * N + i) / NV, (part * N + i) % NV, x[i]);
    }
  }
};

struct StoreSink {
  Destination out;

  template <class T, int NV>
  WM_INLINE void expect(const Strip<T, NV>& strip) const {
    for (Index s = strip.first_source; s < strip.first_source + strip.sources; ++s) {
      const T* row = static_cast<T*>(out.values) + out.rows[s] * out.stride + strip.first_target;
      for (int b = 0; b < NV * kBytes; b += 64) __builtin_prefetch(row + b / sizeof(T), 1, 2);
    }
  }

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    constexpr int L = kLanes<T>;
    const Destination to = out;
    const auto row = [&](Index s) WM_INLINED {
      return static_cast<T*>(to.values) + to.rows[s] * to.stride + strip.first_target;
    };
    T* rows[kStrip];
    T partial[kStrip * NV * L];
    const bool whole = strip.targets == NV * L;
    for (Index s = 0; s < strip.sources; ++s) {
      rows[s] = whole ? row(strip.first_source + s) : partial + s * NV * L;
    }
    strip.for_values(
        link, [&](Index s, int v, Vec<T> values) WM_INLINED { store(rows[s] + v * L, values); });
    for (Index s = 0; !whole && s < strip.sources; ++s) {
      std::memcpy(row(strip.first_source + s), rows[s], sizeof(T) * strip.targets);
    }
  }
};

// A sink whose results are in the cache already.
struct Near {
  template <class S>
  WM_INLINE void expect(const S&) const {}
};

struct SumSink : Near {
  const double* coefficients;
  double* out;

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    T factors[kStrip];
    for (Index s = 0; s < strip.sources; ++s) factors[s] = T(coefficients[strip.first_source + s]);
    Vec<T> sums[NV] = {};
    strip.for_values(
        link, [&](Index s, int v, Vec<T> values) WM_INLINED { sums[v] += values * factors[s]; });
    T totals[NV * kLanes<T>];
    WM_EACH(v, NV) store(totals + v * kLanes<T>, sums[v]);
    double* to = out + strip.first_target;
    if (strip.targets == NV * kLanes<T>) return add_scaled(to, 1.0, totals, NV * kLanes<T>);
    add_scaled(to, 1.0, totals, strip.targets);
  }
};

struct ScatterSink : Near {
  const Matrix& coefficients;
  double* out;
  Index stride;

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    constexpr int L = kLanes<T>, D = kLanes<double>;
    alignas(64) double all[kStrip * NV * L];
    strip.for_values(link, [&](Index s, int v, Vec<T> values) WM_INLINED {
      const auto wide = __builtin_convertvector(values, Vec<double, L * 8>);
      std::memcpy(all + (s * NV + v) * L, &wide, sizeof wide);
    });
    for (Index s = 0; s < strip.sources; ++s) {
      Vec<double> values[NV * L / D];
      WM_EACH(v, NV * L / D) values[v] = load(all + s * NV * L + v * D);
      for_entries(coefficients, strip.first_source + s, [&](int output, double coefficient) {
        double* to = out + output * stride + strip.first_target;
        WM_EACH(v, NV * L / D) store(to + v * D, load(to + v * D) + values[v] * coefficient);
      });
    }
  }
};

// Packs all the targets once, a panel to a seat, so that a single source is worth a sweep.
template <class T>
class PackedRows final : public TileRows {
 public:
  explicit PackedRows(const Tiling& tiling)
      : tiling_(tiling),
        size_(tiling.targets.rows.size),
        scale_(base_of(tiling.formula) * tiling.formula.scale),
        norms_(round_up(size_, kPanel)),
        tiles_(tiling_, tiling.sources.rows.size, int(ceil_div(size_, kPanel))) {
    if (needs_norms(tiling.formula)) {
      load_norms(tiling.targets, scale_, 0, size_, round_up(size_, kPanel), norms_.get());
    }
    tiles_.load_sources(0, tiling.sources.rows.size);
    for (Index t = 0; t < size_; t += kPanel) {
      tiles_.load_targets(int(t / kPanel), t, lesser(kPanel, size_ - t));
    }
  }

  void write(Index row, void* to) const override {
    const Formula& formula = tiling_.formula;
    with_link<T>(formula.link, formula.degree,
                 [&](auto link) WM_INLINED { write(row, static_cast<T*>(to), link); });
  }

 private:
  static constexpr Index kPanel = kLinked * kLanes<T>;

  template <class F>
  WM_INLINE void write(Index row, T* to, F link) const {
    T norm = 0;
    const bool mended = tiling_.formula.measure == Measure::mended_square;
    if (F::kWithNorms || mended) load_norms(tiling_.sources, scale_, row, 1, 1, &norm);
    for (Index t = 0; t < size_; t += kPanel) {
      alignas(64) T arguments[kPanel];
      Upcoming none;
      tiles_.template arguments<1>(int(t / kPanel), row, 1, arguments, none);
      const Strip<T, kLinked> strip{
          arguments, &norm, norms_ + t, row, 1, t, lesser(kPanel, size_ - t)};
      if (mended) mend_close_pairs(tiling_, scale_, strip, arguments);
      strip.for_values(link, [&](Index, int v, Vec<T> values) WM_INLINED {
        if (t + v * kLanes<T> < size_) store(to + t + v * kLanes<T>, values);
      });
    }
  }

  const Tiling tiling_;
  const Index size_;
  const double scale_;
  Buffer<T> norms_;
  DenseTiles<T, kLinked> tiles_;
};

template <class T, int NV, template <class, int> class Tiles, class Sink>
void sweep(const Tiling& tiling, const Sink& sink) {
  constexpr Index kPanel = NV * kLanes<T>;
  const Index sources = tiling.sources.rows.size, targets = tiling.targets.rows.size;
  const Index chunk = lesser(Tiles<T, NV>::chunk_size(tiling), sources);
  // A thread takes whole cache lines of results, and several panels if it can fetch them ahead.
  const bool ahead = !tiling.targets.head->starts && tiling.targets.head->width >= kFetchedWidth;
  const Index panels = ahead ? lesser<Index>(targets / (12 * kWidestPanel * tiling.threads), 8) : 0;
  const Index size = kWidestPanel * greater<Index>(panels, 1), shares = ceil_div(targets, size);
  const double work = double(sources) * targets * (tiling.sources.head->width + 16);
  const int threads = work < kSerialWork ? 1 : int(lesser<Index>(tiling.threads, shares));
  const Formula& formula = tiling.formula;
  const bool with_norms = needs_norms(formula);
  const double scale = base_of(formula) * formula.scale;
  Tiles<T, NV> tiles(tiling, chunk, threads);
  const Buffer<T> source_norms(chunk);
  for (Index first = 0; first < sources; first += chunk) {
    const Index count = lesser(chunk, sources - first);
    tiles.load_sources(first, count);
    if (with_norms) load_norms(tiling.sources, scale, first, count, count, source_norms.get());
    parallel_for(shares, threads, [&](Index share, int seat) {
      [[maybe_unused]] const FlushToZero guard;
      const Index end = lesser(targets, (share + 1) * size);
      for (Index first_target = share * size; first_target < end; first_target += kPanel) {
        alignas(64) T arguments[kStrip * kPanel], norms[kPanel];
        const Index width = lesser(kPanel, end - first_target);
        tiles.load_targets(seat, first_target, width);
        if (with_norms) load_norms(tiling.targets, scale, first_target, width, kPanel, norms);
        const Index next = first_target + kPanel;
        Upcoming upcoming(tiling.targets, next, ahead ? lesser(end, next + kPanel) : next);
        for (Index s = 0; s < count; s += kStrip) {
          const Strip<T, NV> strip{arguments, source_norms + s,          norms,
                                   first + s, lesser(kStrip, count - s), first_target,
                                   width};
          if (tiling.targets.head->width >= kFetchedWidth) sink.expect(strip);
          tiles.arguments(seat, s, strip.sources, arguments, upcoming);
          if (formula.measure == Measure::mended_square) {
            mend_close_pairs(tiling, scale, strip, arguments);
          }
          with_link<T>(formula.link, formula.degree,
                       [&](auto link) WM_INLINED { sink(strip, link); });
        }
      }
    });
  }
}

template <class T, class Sink>
void sweep_by_storage(const Tiling& tiling, const Sink& sink) {
  const bool few = tiling.targets.rows.size <= kLanes<T>;
  if (tiling.sources.head->bytes) {
    constexpr int NV = kDenseVectors * sizeof(T) / sizeof(Cell);
    return has_vnni() ? sweep<T, NV, QuadTiles>(tiling, sink)
                      : sweep<T, NV, PairTiles>(tiling, sink);
  }
  if (!tiling.sources.head->starts) {
    if (few) return sweep<T, 1, DenseTiles>(tiling, sink);
    return sweep<T, kDenseVectors, DenseTiles>(tiling, sink);
  }
  if (few) return sweep<T, 1, ValueTiles>(tiling, sink);
  if (tiling.formula.counted) return sweep<T, kCountVectors<T>, CountTiles>(tiling, sink);
  sweep<T, kValueVectors, ValueTiles>(tiling, sink);
}

template <class Sink>
void sweep_by_type(const Tiling& tiling, const Sink& sink) {
  if (tiling.sources.rows.size == 0 || tiling.targets.rows.size == 0) return;
  tiling.single ? sweep_by_storage<float>(tiling, sink) : sweep_by_storage<double>(tiling, sink);
}

}  // namespace

int link_number(const char* name) {
  int number = sizeof kLinkNames / sizeof *kLinkNames - 1;
  while (number >= 0 && std::strcmp(name, kLinkNames[number])) --number;
  return number;
}

TileRows* tile_rows(const Tiling& tiling) {
  if (tiling.single) return new PackedRows<float>(tiling);
  return new PackedRows<double>(tiling);
}

void store_tiles(const Tiling& tiling, const Destination& out) {
  sweep_by_type(tiling, StoreSink{out});
}

void sum_tiles(const Tiling& tiling, const double* coefficients, double* out) {
  sweep_by_type(tiling, SumSink{{}, coefficients, out});
}

void scatter_tiles(const Tiling& tiling, const Matrix& coefficients, double* out, Index stride) {
  sweep_by_type(tiling, ScatterSink{{}, coefficients, out, stride});
}

}  // namespace wm::WM_ISA
