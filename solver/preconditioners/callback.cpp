#include "solver/preconditioners/callback.hpp"

#include <vector>

namespace warpsolve::detail {
namespace {

class CallbackOperator final : public Operator {
 public:
  CallbackOperator(Context& context, const Callbacks& callbacks, std::size_t scalar_bytes)
      : context_(context),
        apply_(callbacks.forward),
        staged_(callbacks.memory != context.location()),
        in_(staged_ ? callbacks.cols * scalar_bytes : 0),
        out_(in_.size()) {
    facts_ = callback_facts(callbacks);
    facts_.has_adjoint = false;
  }

  void multiply(Direction /*direction*/, std::span<const Multiply<void>> products, Stream stream) override {
    const Allocator& memory = context_.allocator();
    for (const Multiply<void>& product : products) {
      if (!staged_) {
        context_.call([&] { apply_(product.in, product.out, stream); });
      } else if (product.done == nullptr || !memory.read(product.done)) {
        memory.copy(in_.data(), product.in, in_.size());
        memory.wait();
        apply_(in_.data(), out_.data(), nullptr);
        memory.copy(product.out, out_.data(), out_.size());
      }
    }
  }

 private:
  Context& context_;
  Callbacks::Apply apply_;
  bool staged_;
  std::vector<std::byte> in_;
  std::vector<std::byte> out_;
};

}  // namespace

std::unique_ptr<Operator> make_callback_operator(Context& context, const Callbacks& callbacks,
                                                 std::size_t scalar_bytes) {
  return std::make_unique<CallbackOperator>(context, callbacks, scalar_bytes);
}

}  // namespace warpsolve::detail
