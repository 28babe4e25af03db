#include <algorithm>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/combine.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T>
class CallbackLayout final : public Layout<T> {
 public:
  CallbackLayout(Callbacks callbacks, Simd simd)
      : callbacks_(std::move(callbacks)), simd_(simd), t_(callbacks_.rows, T{}) {}

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    forward(operation.x, t_.data(), pool);
    const double t_squared = combine_rows(operation, 0, callbacks_.rows, t_.data(), simd_);
    adjoint(t_.data(), g, pool);
    return t_squared;
  }
  /// A solve starts from zero, and a call may be dear.
  void forward(const T* x, T* y, ThreadPool& /*pool*/) override {
    if (std::all_of(x, x + callbacks_.cols,
                    [](T value) { return real_part(value) == 0 && imaginary_part(value) == 0; })) {
      std::fill_n(y, callbacks_.rows, T{});
    } else {
      callbacks_.forward(x, y, nullptr);
    }
  }
  void adjoint(const T* y, T* x, ThreadPool& /*pool*/) override { callbacks_.adjoint(y, x, nullptr); }
  void for_each_entry(const EntryVisitor<T>& /*visit*/, ThreadPool* /*pool*/) const override {
    refuse("a matrix-free operator has no entries to read");
  }
  [[nodiscard]] std::size_t bytes() const override { return bytes_of(t_); }

 private:
  Callbacks callbacks_;
  Simd simd_;
  Array<T> t_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks& callbacks, Simd simd) {
  return std::make_unique<CallbackLayout<T>>(callbacks, simd);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks&, Simd);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
