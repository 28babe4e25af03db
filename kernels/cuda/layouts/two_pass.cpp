#include "kernels/cuda/layouts/two_pass.hpp"

#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>
#include <warpsolve/error.hpp>

#include "kernels/cuda/trial.hpp"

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
    const int square_count =
        finish_rows(a_->times(operation.x, operation.done(), stream), operation, weighted, squares, stream);
    return {adjoint_->times(weighted != nullptr ? weighted : operation.t, operation.done(), stream),
            square_count};
  }
  void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    finish_rows<T>(a_->times(operation.x, operation.done(), stream), operation, nullptr, squares, stream);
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
struct Entrant {
  LayoutKind kind;
  std::function<std::unique_ptr<Product<T>>(ProductBlueprint<T>)> make;
};

template <class T>
std::vector<Entrant<T>> entrants_for(const Candidate& candidate, bool deterministic) {
  std::vector<LayoutKind> kinds{candidate.kind};
  kinds.insert(kinds.end(), candidate.rivals.begin(), candidate.rivals.end());
  std::vector<Entrant<T>> entrants;
  for (const LayoutKind kind : kinds) {
    const auto cusparse = [&](CusparseAlgorithm algorithm) {
      entrants.push_back({kind, [=](ProductBlueprint<T> blueprint) {
                            return make_cusparse_product(std::move(blueprint), algorithm);
                          }});
    };
    if (kind == LayoutKind::cusparse) {
      if (!deterministic) cusparse(CusparseAlgorithm::first);
      cusparse(CusparseAlgorithm::second_and_deterministic);
    } else if (kind == LayoutKind::slabs) {
      entrants.push_back({kind, make_slab_product<T>});
    } else {
      entrants.push_back({kind, kind == LayoutKind::strips ? make_strip_product<T> : make_row_product<T>});
    }
  }
  return entrants;
}

template <class T>
struct Winner {
  std::size_t entrant;
  std::shared_ptr<Product<T>> product;
};

template <class T>
Winner<T> fastest(const std::vector<Entrant<T>>& entrants, const ProductBlueprint<T>& blueprint,
                  const std::size_t* known) {
  if (known != nullptr) return {*known, entrants[*known].make(blueprint)};
  Winner<T> best{0, entrants[0].make(blueprint)};
  if (entrants.size() == 1) return best;
  Allocator& memory = blueprint.memory;
  const auto x = trial_vector<T>(blueprint.csr->cols, memory);
  const auto y = memory.uninitialised<T>(blueprint.csr->rows);
  const auto done = memory.zeroed<bool>(1);
  const auto seconds = [&](Product<T>& product) {
    return trial_seconds(memory.stream(), [&] {
      write_out(product.times(x.data(), done.data(), memory.stream()), y.data(), false, memory.stream());
    });
  };
  double best_seconds = seconds(*best.product);
  for (std::size_t k = 1; k < entrants.size(); ++k) {
    try {
      Winner<T> rival{k, entrants[k].make(blueprint)};
      if (!rival.product) continue;
      if (const double rival_seconds = seconds(*rival.product); rival_seconds < best_seconds) {
        best = std::move(rival);
        best_seconds = rival_seconds;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;  // A rival with no room simply loses.
    }
  }
  return best;
}

}  // namespace

template <class T>
TwoPassLayout<T> make_two_pass(const Blueprint<T>& blueprint, const Candidate& candidate,
                               std::optional<Winners> earlier) {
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
  const auto entrants = entrants_for<T>(candidate, blueprint.deterministic);
  const auto csr_bytes = static_cast<std::int64_t>(a->nnz * (sizeof(T) + sizeof(int)));
  const Contiguous in_cache(memory,
                            entrants.size() > 1 && std::cmp_less(csr_bytes, blueprint.device.l2_bytes));
  const SharedScratch<T> scratch;
  Winner<T> backward{};
  if (!one_product) {
    backward = fastest<T>(entrants, {std::move(adjoint), blueprint.device, memory, scratch},
                          earlier ? &earlier->adjoint : nullptr);
    if (!backward.product) return {};
  }
  const auto forward =
      fastest<T>(entrants, {a, blueprint.device, memory, scratch}, earlier ? &earlier->forward : nullptr);
  if (!forward.product) return {};
  if (one_product) backward = {forward.entrant, blueprint.needs_adjoint ? forward.product : nullptr};
  return {std::make_unique<TwoPass<T>>(forward.product, backward.product,
                                       memory.zeroed<T>(blueprint.needs_adjoint ? a->rows : 0),
                                       std::move(resident)),
          entrants[forward.entrant].kind,
          entrants[backward.entrant].kind,
          {forward.entrant, backward.entrant}};
}

template <class T>
std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks& callbacks, Allocator& memory) {
  return std::make_unique<TwoPass<T>>(
      std::make_unique<CallbackProduct<T>>(callbacks.forward, memory.zeroed<T>(callbacks.rows)),
      std::make_unique<CallbackProduct<T>>(callbacks.adjoint, memory.zeroed<T>(callbacks.cols)),
      memory.zeroed<T>(callbacks.rows), std::nullopt);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template TwoPassLayout<T> make_two_pass(const Blueprint<T>&, const Candidate&, std::optional<Winners>); \
  template std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
