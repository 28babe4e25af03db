// Joins a back end's matrix to the parts that are compiled for it elsewhere.
#pragma once

#include <memory>
#include <utility>

#include "kernels/core/with_scalar.hpp"
#include "solver/engines/engine.hpp"
#include "solver/engines/with_method.hpp"

namespace warpsolve::detail {

template <template <class> class MatrixOf, class Place>
std::unique_ptr<Engine> make_engine(ScalarType scalar, const GivenMatrix& matrix, const Place& place);

template <class ContextType, class Settings>
struct EnginePlace {
  std::shared_ptr<ContextType> context;
  Settings settings;
  Settings derived;  ///< With no forced layout, which another matrix may not fit.
  int coarsest;
  bool owns_context = true;
};

template <template <class> class MatrixOf, class T, class Place>
class EngineOn final : public Engine {
 public:
  EngineOn(const Place& place, const auto& given)
      : place_(place), matrix_(*place.context, given, place.settings), passes_(make_passes(matrix_)) {}
  ~EngineOn() override { EngineOn::close(); }

  [[nodiscard]] Context& context() override { return *place_.context; }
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
    request.multigrid.coarsest = place_.coarsest;
    return inverse::set_up(matrix_, request, std::move(earlier));
  }
  [[nodiscard]] Scales scales(const ScalesRequest& request) override { return find_scales(matrix_, request); }
  [[nodiscard]] inverse::Nullity nullity() override { return inverse::find_nullity(matrix_); }
  [[nodiscard]] std::unique_ptr<Operator> store(const CsrArrays& arrays) override {
    return matrix_.companion(arrays);
  }

  [[nodiscard]] std::unique_ptr<Engine> derive(ScalarType scalar, const GivenMatrix& matrix) override {
    return make_engine<MatrixOf>(
        scalar, matrix, Place{place_.context, place_.derived, place_.derived, place_.coarsest, false});
  }
  void rearrange(std::span<const Rearrangement> wanted, const UseArrays& use) override {
    rearrange_entries(matrix_, wanted, use);
  }
  void close() noexcept override {
    if (place_.owns_context) place_.context->close();
  }

 private:
  Place place_;
  MatrixOf<T> matrix_;
  std::unique_ptr<Passes> passes_;
};

template <template <class> class MatrixOf, class Place>
std::unique_ptr<Engine> make_engine(ScalarType scalar, const GivenMatrix& matrix, const Place& place) {
  return with_scalar(scalar, [&]<class T>(T /*scalar*/) {
    return std::visit(
        [&](const auto& given) -> std::unique_ptr<Engine> {
          return std::make_unique<EngineOn<MatrixOf, NativeOf<T>, Place>>(place, given);
        },
        matrix);
  });
}

}  // namespace warpsolve::detail
