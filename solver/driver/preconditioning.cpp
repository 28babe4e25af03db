#include "solver/driver/preconditioning.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/probes.hpp"
#include "solver/preconditioners/callback.hpp"

namespace warpsolve::detail {
namespace {

/// An operator times a power of two, half of it before and half after, so that neither side leaves the range.
class ScaledOperator final : public Operator {
 public:
  ScaledOperator(Engine& engine, Precision precision, std::shared_ptr<Operator> inner, int exponent)
      : engine_(engine),
        inner_(std::move(inner)),
        exponent_(exponent),
        input_(engine.context().allocator().zeroed<std::byte>(inner_->facts().cols *
                                                              static_cast<std::int64_t>(precision.bytes()))),
        loss_(engine.context().allocator().zeroed<double>(1)) {
    facts_ = inner_->facts();
    facts_.capturable = false;  // Passes are queued on the context's own stream.
    facts_.revision = next_revision();
  }

  void multiply(Direction direction, std::span<const Multiply<void>> products, Stream stream) override {
    for (const Multiply<void>& product : products) {
      const Multiply<void> scaled{product.done, input_.data(), product.out};
      engine_.context().allocator().copy(input_.data(), product.in, input_.bytes());
      engine_.passes().rescale({input_.data(), facts_.cols}, exponent_ / 2, nullptr, loss_.data());
      inner_->multiply(direction, {&scaled, 1}, stream);
      engine_.passes().rescale({product.out, facts_.rows}, exponent_ - exponent_ / 2, nullptr, loss_.data());
    }
  }

 private:
  Engine& engine_;
  std::shared_ptr<Operator> inner_;
  int exponent_;
  Buffer<std::byte> input_;
  Buffer<double> loss_;
};

}  // namespace

void Preconditioning::set_users(const GivenMatrix& inverse) {
  Context& context = engine_.context();
  if (context.ranks().split) refuse("a solver over MPI takes no preconditioner of the user's: use diagonal");
  const std::int64_t size = engine_.matrix().facts().cols;
  std::visit(
      [&](const auto& given) {
        if (given.rows != size || given.cols != size) {
          refuse("the preconditioner is {} x {}, but must be {} x {}, since the matrix has {} columns",
                 given.rows, given.cols, size, size, size);
        }
        if (given.memory == Memory::device && context.location() == Memory::host)
          context.check_location(nullptr, given.memory, "the preconditioner");
      },
      inverse);
  std::shared_ptr<Operator> made;
  if (const auto* callbacks = std::get_if<Callbacks>(&inverse)) {
    if (!callbacks->forward) refuse("a preconditioner needs its forward callback, which applies the inverse");
    made = make_callback_operator(context, *callbacks, precision_.bytes());
  } else {
    check_shape(std::get<CsrArrays>(inverse));
    made = engine_.store(std::get<CsrArrays>(inverse));
  }
  Probes probes(engine_, precision_);
  const int gain = probes.exponent_of(probes.first_product(*made).gain);
  clear_users();
  users_ = std::move(made);
  users_gain_ = gain;
}

void Preconditioning::share_users(const Preconditioning& other) {
  if (users_ == other.users_) return;
  clear_users();
  users_ = other.users_;
  users_gain_ = other.users_gain_;
}

void Preconditioning::clear_users() {
  users_.reset();
  std::erase_if(kept_, [](const auto& kept) { return kept->request.kind == Preconditioner::user; });
}

std::shared_ptr<KeptPreconditioner> Preconditioning::prepare(const PreconditionerRequest& request,
                                                             double& seconds) {
  const auto same = std::ranges::find_if(kept_, [&](const auto& kept) { return kept->request == request; });
  if (same != kept_.end()) return *same;
  std::erase_if(kept_, [&](const auto& kept) {
    return kept->request.kind == request.kind && kept->request.shape == request.shape;
  });
  const Stopwatch clock;
  kept_.push_back(std::make_shared<KeptPreconditioner>(set_up(request)));
  if (request.kind != Preconditioner::none) seconds += clock.seconds();
  return kept_.back();
}

KeptPreconditioner Preconditioning::set_up(const PreconditionerRequest& request) {
  if (request.kind == Preconditioner::none) return {request, {}};
  if (request.kind == Preconditioner::user) {
    // No method minds the scale of M^-1, but its square and the matrix's must leave room in the type's range.
    const int reach = 2 * std::abs(users_gain_) + std::abs(std::ilogb(request.scale));
    if (reach <= 2 * precision_.headroom()) return {request, {.inverse = users_}};
    return {request,
            {.inverse = std::make_shared<ScaledOperator>(engine_, precision_, users_, -users_gain_)},
            -users_gain_};
  }
  KeptPreconditioner made{request, engine_.set_up(request)};
  engine_.context().allocator().trim();
  return made;
}

}  // namespace warpsolve::detail
