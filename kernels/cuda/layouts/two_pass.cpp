#include "kernels/cuda/layouts/two_pass.hpp"

#include <optional>
#include <utility>
#include <vector>
#include <warpsolve/error.hpp>

#include "kernels/cuda/trial.hpp"
#include "kernels/cuda/trial_sweep.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
class TwoPass final : public Layout<T> {
 public:
  TwoPass(std::shared_ptr<Product<T>> a, std::shared_ptr<Product<T>> adjoint, Buffer<T> t,
          std::optional<ResidentCsrStorage<T>> resident)
      : a_(std::move(a)), adjoint_(std::move(adjoint)), t_(std::move(t)), resident_(std::move(resident)) {}

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    T* const weighted = operation.t != nullptr && operation.w == nullptr ? nullptr : t_.data();
    const int square_count = a_->form_rows(operation, weighted, squares, stream);
    return {adjoint_->times(weighted != nullptr ? weighted : operation.t, operation.done(), stream),
            square_count};
  }
  void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    a_->form_rows(operation, nullptr, squares, stream);
  }
  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* /*squares*/,
                         cudaStream_t stream) override {
    return adjoint_->times(operation.y, operation.done(), stream);
  }
  [[nodiscard]] Entries<T> entries() const override { return a_->entries(); }
  [[nodiscard]] ResidentMatrix<T> resident() const override {
    return resident_ ? ResidentMatrix<T>(resident_->resident) : ResidentMatrix<T>();
  }

 private:
  std::shared_ptr<Product<T>> a_;
  std::shared_ptr<Product<T>> adjoint_;  ///< The same for a Hermitian matrix, and null if none is needed.
  Buffer<T> t_;
  std::optional<ResidentCsrStorage<T>> resident_;
};

template <class T>
class CallbackProduct final : public Product<T> {
 public:
  CallbackProduct(Callbacks::Apply apply, Buffer<T> y) : apply_(std::move(apply)), y_(std::move(y)) {}

  LazyProduct<T> times(const T* x, const bool* /*done*/, cudaStream_t stream) override {
    apply_(x, y_.data(), stream);
    return Partials<T>{.data = y_.data(), .length = static_cast<int>(y_.size())};
  }
  [[nodiscard]] Entries<T> entries() const override {
    throw Error(ErrorKind::invalid_input, "a matrix-free operator has no entries to read");
  }

 private:
  Callbacks::Apply apply_;
  Buffer<T> y_;
};

template <class T>
std::unique_ptr<Product<T>> make_product(const Candidate& candidate, const ProductBlueprint<T>& blueprint) {
  switch (candidate.kind) {
    case LayoutKind::bundles:
      return make_bundle_product(blueprint);
    case LayoutKind::strips:
      return make_strip_product(blueprint);
    case LayoutKind::slabs:
      return make_slab_product(blueprint);
    case LayoutKind::cusparse:
      return make_cusparse_product(blueprint, candidate.second_algorithm
                                                  ? CusparseAlgorithm::second_and_deterministic
                                                  : CusparseAlgorithm::first);
    default:
      return make_row_product(blueprint);
  }
}

template <class T>
double product_seconds(Product<T>& product, const ProductBlueprint<T>& blueprint) {
  Allocator& memory = blueprint.memory;
  const auto x = trial_vector<T>(blueprint.csr->cols, memory);
  const auto done = memory.zeroed<bool>(1);
  if (blueprint.serves_adjoint) {
    const TrialSweep<T> method(blueprint.csr->rows, memory);
    return replayed_seconds(memory.stream(), [&](cudaStream_t on) {
      method.queue_columns(product.times(x.data(), done.data(), on), on);
    });
  }
  const auto y = memory.uninitialised<T>(blueprint.csr->rows);
  const auto squares = memory.uninitialised<double>(most_squares);
  return replayed_seconds(memory.stream(), [&](cudaStream_t on) {
    product.form_rows(RowOperation<T>::plain(done.data(), x.data(), nullptr, y.data()), nullptr,
                      squares.data(), on);
  });
}

template <class T>
struct Winner {
  Candidate candidate;
  std::shared_ptr<Product<T>> product;
};

template <class T>
std::optional<Winner<T>> fastest(std::span<const Candidate> candidates,
                                 const ProductBlueprint<T>& blueprint) {
  const auto build = [&](const Candidate& candidate) -> std::optional<Winner<T>> {
    auto product = make_product(candidate, blueprint);
    if (!product) return std::nullopt;
    return Winner<T>{candidate, std::move(product)};
  };
  return race(candidates, build,
              [&](const Winner<T>& built) { return product_seconds(*built.product, blueprint); });
}

/// As much as a product's plan and builders read.
template <class T>
Inspection inspect_adjoint(const CsrPointers<T>& adjoint, const Inspection& of_matrix, Allocator& memory) {
  Inspection inspection{.statistics = {.rows = adjoint.rows,
                                       .cols = adjoint.cols,
                                       .nnz = adjoint.nnz,
                                       .scalar_bytes = sizeof(T),
                                       .packing = of_matrix.statistics.packing,
                                       .locality = sample_locality(adjoint, memory)},
                        .distinct_values = of_matrix.distinct_values};
  for (Complex<double>& value : inspection.distinct_values) value = conjugate(value);
  return inspection;
}

}  // namespace

template <class T>
TwoPassLayout<T> make_two_pass(const Blueprint<T>& blueprint, const Candidate& candidate,
                               const PlanRequest& request, const std::optional<Winners>& earlier) {
  Allocator& memory = blueprint.memory;
  const SharedCsr<T>& a = blueprint.csr;
  const bool one_product = !blueprint.needs_adjoint || is_hermitian(a->pointers(), memory);
  SharedCsr<T> adjoint = one_product ? a : adjoint_of(a->pointers(), memory);
  std::optional<ResidentCsrStorage<T>> resident;
  if (candidate.kind == LayoutKind::resident_rows) {
    a->own_arrays(memory);
    resident = make_resident_csr(a->pointers(), adjoint->pointers(), blueprint.device, memory);
    if (!resident) return {};
  }
  const bool is_timed = candidate.tries_each_product || candidate.kind == LayoutKind::cusparse;
  const Contiguous in_cache(
      memory, is_timed && blueprint.inspection.statistics.csr_bytes() < blueprint.device.l2_bytes);
  const SharedScratch<T> scratch;
  const auto choose = [&](SharedCsr<T> csr, const Inspection& inspection, bool serves_adjoint,
                          Candidate Winners::* known) {
    const auto planned = plan_product(candidate, inspection.statistics, blueprint.device, request);
    return fastest<T>(
        earlier ? std::span(&(*earlier.*known), 1) : std::span(planned),
        {std::move(csr), inspection, blueprint.device, memory, scratch, blueprint.forced, serves_adjoint});
  };
  std::optional<Winner<T>> backward;
  if (!one_product) {
    const Inspection inspection = inspect_adjoint(adjoint->pointers(), blueprint.inspection, memory);
    backward = choose(std::move(adjoint), inspection, true, &Winners::adjoint);
    if (!backward) return {};
  }
  const auto forward =
      choose(a, blueprint.inspection, one_product && blueprint.needs_adjoint, &Winners::forward);
  if (!forward) return {};
  if (!backward) backward = {forward->candidate, blueprint.needs_adjoint ? forward->product : nullptr};
  return {std::make_unique<TwoPass<T>>(forward->product, backward->product,
                                       memory.zeroed<T>(blueprint.needs_adjoint ? a->rows : 0),
                                       std::move(resident)),
          {forward->candidate, backward->candidate}};
}

template <class T>
std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks& callbacks, Allocator& memory) {
  return std::make_unique<TwoPass<T>>(
      std::make_unique<CallbackProduct<T>>(callbacks.forward, memory.zeroed<T>(callbacks.rows)),
      std::make_unique<CallbackProduct<T>>(callbacks.adjoint, memory.zeroed<T>(callbacks.cols)),
      memory.zeroed<T>(callbacks.rows), std::nullopt);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                     \
  template TwoPassLayout<T> make_two_pass(const Blueprint<T>&, const Candidate&, const PlanRequest&, \
                                          const std::optional<Winners>&);                            \
  template std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
