// Joins a back end's matrix to the parts that are compiled for it elsewhere.
#pragma once

#include <memory>
#include <utility>

#include "kernels/core/with_scalar.hpp"
#include "solver/engines/engine.hpp"
#include "solver/engines/with_method.hpp"

namespace warpsolve::detail {

template <class ContextType, class MatrixType>
class EngineOn final : public Engine {
 public:
  EngineOn(std::unique_ptr<ContextType> context, const auto& given, const auto& settings, int coarsest)
      : context_(std::move(context)),
        matrix_(*context_, given, settings),
        passes_(make_passes(matrix_)),
        coarsest_(coarsest) {}
  ~EngineOn() override { context_->close(); }

  [[nodiscard]] Context& context() override { return *context_; }
  [[nodiscard]] Matrix& matrix() override { return matrix_; }
  [[nodiscard]] Passes& passes() override { return *passes_; }

  [[nodiscard]] std::unique_ptr<Program> make_program(const Recipe& recipe) override {
    return with_method(recipe.method,
                       [&](auto method) { return program_of<decltype(method)::value>(matrix_, recipe); });
  }
  [[nodiscard]] PreparedPreconditioner set_up(const PreconditionerRequest& request) override {
    return set_up_preconditioner(matrix_, request);
  }
  [[nodiscard]] inverse::Inverse set_up(inverse::Request request, inverse::Inverse earlier) override {
    request.multigrid.coarsest = coarsest_;
    return inverse::set_up(matrix_, request, std::move(earlier));
  }
  [[nodiscard]] Scales scales(const ScalesRequest& request) override { return find_scales(matrix_, request); }
  [[nodiscard]] inverse::Nullity nullity() override { return inverse::find_nullity(matrix_); }
  [[nodiscard]] std::unique_ptr<Operator> store(const CsrArrays& arrays) override {
    return matrix_.companion(arrays);
  }

 private:
  std::unique_ptr<ContextType> context_;
  MatrixType matrix_;
  std::unique_ptr<Passes> passes_;
  int coarsest_;
};

template <template <class> class MatrixOf, class ContextType>
std::unique_ptr<Engine> make_engine(std::unique_ptr<ContextType> context, const EngineRequest& request,
                                    const auto& settings) {
  return with_scalar(request.scalar, [&]<class T>(T /*scalar*/) {
    return std::visit(
        [&](const auto& given) -> std::unique_ptr<Engine> {
          return std::make_unique<EngineOn<ContextType, MatrixOf<NativeOf<T>>>>(
              std::move(context), given, settings, request.overrides.coarsest);
        },
        request.matrix);
  });
}

}  // namespace warpsolve::detail
