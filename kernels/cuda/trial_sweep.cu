#include "kernels/cuda/trial_sweep.hpp"

#include "kernels/cuda/passes.cuh"
#include "kernels/cuda/resident/kernel.cuh"
#include "kernels/cuda/trial.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// Landweber's traffic and sums, with vectors that stay finite.
template <class T>
struct StandIn {
  using Value = T;
  using State = SweepScalars<T>;
  using Totals = Sums<2>;

  State* state;
  std::array<T*, 2> vectors;

  [[nodiscard]] WARPSOLVE_HD RowOperation<T> operation() const { return {state, vectors[0], nullptr}; }
  WARPSOLVE_HD void column(const State& /*state*/, std::int64_t /*j*/, T g, std::array<T, 2>& elements,
                           Totals& sums) const {
    sums[0] += squared_magnitude(g);
    sums[1] += real_dot(g, elements[0]);
    elements = {elements[1], elements[0]};
  }
  WARPSOLVE_HD void then(State& /*state*/, double /*t_squared*/, const Totals& /*sums*/) const {}
};

}  // namespace

template <class T>
TrialSweep<T>::TrialSweep(std::int64_t cols, Allocator& memory)
    : memory_(memory),
      v_(trial_vector<T>(cols, memory)),
      x_(trial_vector<T>(cols, memory)),
      state_(memory.zeroed<SweepScalars<T>>(1)),
      sums_(memory.uninitialised<double>(std::tuple_size_v<SweepSums<StandIn<T>>> * most_blocks)) {}

template <class T>
void TrialSweep<T>::queue_columns(const LazyProduct<T>& product, cudaStream_t stream) const {
  const StandIn<T> sweep{state_.data(), {v_.data(), x_.data()}};
  launch_columns(sweep, product, {nullptr, 0}, {sums_.data(), nullptr, nullptr}, {.precedes = true}, stream);
}

template <class T>
double TrialSweep<T>::resident_seconds(const ResidentCsr<T>& resident) const {
  const auto space = memory_.zeroed<ReportSpace>(2 * ReportSpace::slots * resident.blocks());
  const auto rounds = memory_.zeroed<unsigned>(resident.blocks());
  const auto run = [&](int sweeps) {
    launch_resident<RowsBlock<T>>(StandIn<T>{state_.data(), {v_.data(), x_.data()}}, resident,
                                  {space.data(), rounds.data()}, sweeps, memory_.stream());
  };
  // The difference leaves out the launch, which loads the matrix.
  constexpr int sweeps = 8;
  const double once = trial_seconds(memory_.stream(), [&] { run(1); });
  const double more = trial_seconds(memory_.stream(), [&] { run(1 + sweeps); });
  for (const auto& side : std::array{resident.a, resident.adjoint})
    memory_.clear(side.exchange, sizeof(TaggedValue<T>) * TaggedValue<T>::slots * side.csr.cols);
  return (more - once) / sweeps;
}

#define WARPSOLVE_INSTANTIATE(T) template class TrialSweep<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
