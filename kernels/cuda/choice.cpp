#include "kernels/cuda/choice.hpp"

#include <fmt/format.h>

#include "kernels/cuda/layouts/composite.hpp"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/trial.hpp"
#include "kernels/cuda/trial_sweep.hpp"

namespace warpsolve::detail::cuda {
namespace {

bool packs_values(LayoutKind kind) {
  using enum LayoutKind;
  return kind != resident_bitmap && kind != resident_rows && kind != rows && kind != cusparse &&
         kind != scatter;
}

/// A composite chooses its inner layout, and records that in `choice`.
template <class T>
MakeInner<T> inner_maker(PlanRequest request, const Choice* earlier, Choice& choice) {
  request.whole_matrix = false;
  request.forced.reset();
  request.inside = choice.candidate.kind;
  return [=, &choice](const Blueprint<T>& part) -> std::unique_ptr<Layout<T>> {
    std::optional<Chosen<T>> inner;
    if (earlier != nullptr) inner = repeat_layout(part, request, *earlier->inner);
    // Reordering drops zeros, so new values can give the part another pattern.
    if (!inner) inner = choose_layout(part, request);
    if (!inner) return nullptr;
    choice.inner = std::make_shared<Choice>(std::move(inner->choice));
    return std::move(inner->layout);
  };
}

/// Null unless it is much more local than the given one. A Hermitian matrix stays so.
template <class T>
std::shared_ptr<const Ordering> better_order(const Blueprint<T>& blueprint) {
  constexpr double most_sectors_left = 0.3;
  const Pattern pattern = pattern_of(*blueprint.csr);
  Ordering ordering =
      order_by_cells(pattern, is_hermitian(*blueprint.csr, blueprint.memory), blueprint.memory);
  const double left = sectors_after(pattern, ordering, sizeof(T), blueprint.memory) /
                      blueprint.inspection.statistics.locality.sectors;
  return blueprint.forced || left <= most_sectors_left ? std::make_shared<Ordering>(std::move(ordering))
                                                       : nullptr;
}

template <class T>
std::unique_ptr<Layout<T>> make(const Blueprint<T>& blueprint, const PlanRequest& request,
                                const Choice* earlier, Choice& choice) {
  switch (choice.candidate.kind) {
    case LayoutKind::resident_bitmap:
    case LayoutKind::bitmap:
      return make_bitmap(blueprint, choice.candidate.kind == LayoutKind::resident_bitmap);
    case LayoutKind::diagonals:
      return make_diagonals(blueprint);
    case LayoutKind::panels:
      return make_panels(blueprint);
    case LayoutKind::patches:
      return make_patches(blueprint);
    case LayoutKind::bundles_scatter:
      return make_bundles_scatter(blueprint);
    case LayoutKind::scatter:
      return make_scatter(blueprint);
    case LayoutKind::stacked:
      return make_stacked(blueprint, inner_maker<T>(request, earlier, choice));
    case LayoutKind::reordered:
      choice.ordering = earlier != nullptr ? earlier->ordering : better_order(blueprint);
      if (!choice.ordering) return nullptr;
      return make_reordered(blueprint, choice.ordering, inner_maker<T>(request, earlier, choice));
    case LayoutKind::resident_rows:
    case LayoutKind::bundles:
    case LayoutKind::rows:
    case LayoutKind::strips:
    case LayoutKind::slabs:
    case LayoutKind::cusparse:
      break;
  }
  TwoPassLayout<T> pair = make_two_pass(blueprint, choice.candidate, request,
                                        earlier != nullptr ? earlier->products : std::nullopt);
  choice.products = pair.winners;
  return std::move(pair.layout);
}

template <class T>
std::optional<Chosen<T>> build(const Blueprint<T>& blueprint, const PlanRequest& request,
                               const Candidate& candidate, const Choice* earlier) {
  Choice choice{candidate, blueprint.inspection.statistics.packing};
  auto layout = make(blueprint, request, earlier, choice);
  if (!layout) return std::nullopt;
  blueprint.memory.wait();
  return Chosen<T>{std::move(layout), std::move(choice)};
}

template <class T>
double sweep_seconds(Layout<T>& layout, const CsrPointers<T>& csr, Allocator& memory) {
  const ResidentMatrix<T> resident = layout.resident();
  if (std::holds_alternative<ResidentBitmap<T>>(resident)) return 0;  // Nothing comes near it.
  const TrialSweep<T> method(csr.cols, memory);
  if (const auto* rows = std::get_if<ResidentCsr<T>>(&resident)) return method.resident_seconds(*rows);
  const auto y = trial_vector<T>(csr.rows, memory);
  const auto squares = memory.uninitialised<double>(most_squares);
  const auto done = memory.zeroed<bool>(1);
  const auto operation = RowOperation<T>::plain(done.data(), method.x(), y.data(), nullptr);
  return replayed_seconds(memory.stream(), [&](cudaStream_t on) {
    method.queue_columns(layout.sweep(operation, squares.data(), on).product, on);
  });
}

}  // namespace

std::string Choice::description() const {
  std::string name;
  const Choice* core = this;
  for (; core->inner; core = core->inner.get()) name += fmt::format("{} ", to_string(core->candidate.kind));
  const LayoutKind forward = core->products ? core->products->forward.kind : core->candidate.kind;
  const LayoutKind adjoint = core->products ? core->products->adjoint.kind : forward;
  name += to_string(forward);
  if (adjoint != forward) name += fmt::format(" and {}", to_string(adjoint));
  return fmt::format("{}: {}{}", name, core->candidate.reason,
                     packs_values(forward) || packs_values(adjoint) ? description_of(core->packing) : "");
}

template <class T>
std::optional<Chosen<T>> choose_layout(const Blueprint<T>& blueprint, const PlanRequest& request) {
  return race(
      plan(blueprint.inspection.statistics, blueprint.device, request),
      [&](const Candidate& candidate) { return build<T>(blueprint, request, candidate, nullptr); },
      [&](const Chosen<T>& chosen) {
        return sweep_seconds(*chosen.layout, *blueprint.csr, blueprint.memory);
      });
}

template <class T>
std::optional<Chosen<T>> repeat_layout(const Blueprint<T>& blueprint, const PlanRequest& request,
                                       const Choice& earlier) {
  const MatrixStatistics& matrix = blueprint.inspection.statistics;
  if (!can_hold(earlier.candidate.kind, matrix, blueprint.device, request)) return std::nullopt;
  if (matrix.packing != earlier.packing) return choose_layout(blueprint, request);
  return build(blueprint, request, earlier.candidate, &earlier);
}

#define WARPSOLVE_INSTANTIATE(T)                                                            \
  template std::optional<Chosen<T>> choose_layout(const Blueprint<T>&, const PlanRequest&); \
  template std::optional<Chosen<T>> repeat_layout(const Blueprint<T>&, const PlanRequest&, const Choice&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
