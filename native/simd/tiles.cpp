// Sweeps panels of targets past strips of sources, and hands each strip of values to a sink.
//
// One thread sums all of a target's terms, in a fixed order, so the bits of a result do not depend
// on the number of threads.
#include "sparse_tiles.hpp"

namespace wm::WM_ISA {
namespace {

// Sources per strip: it stays in the first-level cache, and float sums this short lose little.
constexpr Index kStrip = 24;

// Vectors per panel, by the number of registers.
constexpr int kPanelVectors = kBytes == 64 ? 4 : 2;

// Multiply-adds below which waking another thread costs more than it saves.
constexpr double kSerialWork = 3e5;

// A strip of arguments, with the place of its sources and targets in the whole.
template <class T, int NV>
struct Strip {
  static constexpr int L = kLanes<T>, kPanel = NV * L;
  const T* arguments;
  Index first_source, sources, first_target, targets;
  WM_INLINE Vec<T> at(Index s, int v) const { return load(arguments + s * kPanel + v * L); }
};

struct StoreSink {
  Destination out;

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    constexpr int L = kLanes<T>;
    for (Index s = 0; s < strip.sources; ++s) {
      T* row = static_cast<T*>(out.values) + out.rows[strip.first_source + s] * out.stride;
      T partial[NV * L];
      T* to = strip.targets == NV * L ? row + strip.first_target : partial;
      WM_UNROLL for (int v = 0; v < NV; ++v) store(to + v * L, link(strip.at(s, v)));
      if (to == partial) std::memcpy(row + strip.first_target, partial, sizeof(T) * strip.targets);
    }
  }
};

struct SumSink {
  const double* coefficients;
  double* out;

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    Vec<T> sums[NV] = {};
    for (Index s = 0; s < strip.sources; ++s) {
      const T coefficient = T(coefficients[strip.first_source + s]);
      WM_UNROLL for (int v = 0; v < NV; ++v) sums[v] += link(strip.at(s, v)) * coefficient;
    }
    T totals[NV * kLanes<T>];
    WM_UNROLL for (int v = 0; v < NV; ++v) store(totals + v * kLanes<T>, sums[v]);
    add_scaled(out + strip.first_target, 1.0, totals, strip.targets);
  }
};

struct ScatterSink {
  const Matrix& coefficients;
  double* out;
  Index stride;

  template <class T, int NV, class F>
  void operator()(const Strip<T, NV> strip, F link) const {
    constexpr int L = kLanes<T>, D = kLanes<double>;
    for (Index s = 0; s < strip.sources; ++s) {
      Vec<double> values[NV * L / D];
      WM_UNROLL for (int v = 0; v < NV; ++v) {
        const auto wide = __builtin_convertvector(link(strip.at(s, v)), Vec<double, L * 8>);
        std::memcpy(values + v * L / D, &wide, sizeof wide);
      }
      for_entries(coefficients, strip.first_source + s, [&](int output, double coefficient) {
        double* to = out + output * stride + strip.first_target;
        WM_UNROLL for (int v = 0; v < NV * L / D; ++v) {
          store(to + v * D, load(to + v * D) + values[v] * coefficient);
        }
      });
    }
  }
};

template <class T, int NV, template <class, int> class Tiles, class Sink>
void sweep(const Tiling& tiling, const Sink& sink) {
  constexpr Index kPanel = NV * kLanes<T>;
  const Index sources = tiling.sources.rows.size, targets = tiling.targets.rows.size;
  const Index chunk = lesser(Tiles<T, NV>::chunk_size(tiling), sources);
  const Index panels = ceil_div(targets, kPanel);
  const double work = double(sources) * targets * (tiling.sources.head->width + 16);
  const int threads = work < kSerialWork ? 1 : int(lesser<Index>(tiling.threads, panels));
  const Formula& formula = tiling.formula;
  Tiles<T, NV> tiles(tiling, chunk, threads);
  for (Index first = 0; first < sources; first += chunk) {
    const Index count = lesser(chunk, sources - first);
    tiles.load_sources(first, count);
    parallel_for(panels, threads, [&](Index panel, int seat) {
      [[maybe_unused]] const FlushToZero guard;
      alignas(64) T arguments[kStrip * kPanel];
      const Index first_target = panel * kPanel, width = lesser(kPanel, targets - first_target);
      tiles.load_targets(seat, first_target, width);
      for (Index s = 0; s < count; s += kStrip) {
        const Strip<T, NV> strip{arguments, first + s, lesser(kStrip, count - s), first_target,
                                 width};
        tiles.arguments(seat, s, strip.sources, arguments);
        if (formula.link == Link::exp) sink(strip, Exp<T>{});
        if (formula.link == Link::power) sink(strip, Power<T>{formula.degree});
        if (formula.link == Link::tanh) sink(strip, Tanh<T>{});
      }
    });
  }
}

template <class T, template <class, int> class Tiles, class Sink>
void sweep_by_count(const Tiling& tiling, const Sink& sink) {
  if (tiling.targets.rows.size <= kLanes<T>) return sweep<T, 1, Tiles>(tiling, sink);
  sweep<T, kPanelVectors, Tiles>(tiling, sink);
}

template <class Sink>
void sweep_by_type(const Tiling& tiling, const Sink& sink) {
  if (tiling.sources.rows.size == 0 || tiling.targets.rows.size == 0) return;
  if (tiling.sources.head->starts) {
    if (tiling.single) return sweep_by_count<float, SparseTiles>(tiling, sink);
    return sweep_by_count<double, SparseTiles>(tiling, sink);
  }
  if (tiling.single) return sweep_by_count<float, DenseTiles>(tiling, sink);
  sweep_by_count<double, DenseTiles>(tiling, sink);
}

}  // namespace

void store_tiles(const Tiling& tiling, const Destination& out) {
  sweep_by_type(tiling, StoreSink{out});
}

void sum_tiles(const Tiling& tiling, const double* coefficients, double* out) {
  sweep_by_type(tiling, SumSink{coefficients, out});
}

void scatter_tiles(const Tiling& tiling, const Matrix& coefficients, double* out, Index stride) {
  sweep_by_type(tiling, ScatterSink{coefficients, out, stride});
}

}  // namespace wm::WM_ISA
