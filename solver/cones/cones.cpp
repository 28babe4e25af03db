#include <algorithm>
#include <cmath>
#include <utility>
#include <warpsolve/cones.hpp>

#include "kernels/core/errors.hpp"
#include "solver/cones/engine.hpp"

namespace warpsolve {
namespace {

namespace cones = detail::cones;
using detail::bytes_of;
using detail::ConeEngine;
using detail::NamedOperand;
using detail::Operand;
using detail::refuse;

template <class Result>
NamedOperand<std::byte> on_host(Result& result) {
  return {.array = bytes_of<Result>({&result, 1})};
}

template <class Result>
NamedOperand<std::byte> on_device(DeviceSpan<Result> result) {
  if (result.size() != 1) refuse("result has {} elements; it must have 1", result.size());
  return {"result", bytes_of<Result>({result.data(), 1, Memory::device})};
}

template <class T, class... Sizes>
std::unique_ptr<ConeEngine<T>> make_engine(const ConeOptions& options, Sizes... sizes) {
  return detail::reporting_memory_errors("preparing the cones", [&] {
    return std::make_unique<ConeEngine<T>>(cones::Partition(sizes...), options);
  });
}

template <class T>
void run_barrier(ConeEngine<T>& engine, Operand<const T> x, const typename Cones<T>::BarrierOutputs& outputs,
                 NamedOperand<std::byte> result) {
  typename ConeEngine<T>::Call call{.in = {{{"x", x}}}, .result = result};
  if (outputs.values) call.values = {"values", *outputs.values};
  if (outputs.gradient) call.out[0] = {"gradient", *outputs.gradient};
  engine.template run<cones::BarrierAndGradient>(call);
}

template <class T>
void run_scaling(ConeEngine<T>& engine, int power, Operand<const T> scaling, Operand<const T> v,
                 Operand<T> product) {
  engine.template run<cones::ScalingProduct>({.in = {{{"scaling", scaling}, {"v", v}}},
                                              .out = {{{"product", product}}},
                                              .parameters = {.power = power}});
}

}  // namespace

template <class T>
Cones<T>::Cones(std::span<const std::int64_t> sizes, const ConeOptions& options)
    : Cones(make_engine<T>(options, sizes)) {}
template <class T>
Cones<T> Cones<T>::uniform(std::int64_t count, std::int64_t size, const ConeOptions& options) {
  return Cones(make_engine<T>(options, count, size));
}
template <class T>
Cones<T> Cones<T>::product(const ConeBlocks& blocks, const ConeOptions& options) {
  constexpr std::int64_t most = std::int64_t{1} << 40;
  for (const auto& [name, count] :
       {std::pair("free", blocks.free), {"zero", blocks.zero}, {"nonnegative", blocks.nonnegative}}) {
    if (count < 0 || count > most) refuse("{} is {}; it must be from 0 to {}", name, count, most);
  }
  return Cones(detail::reporting_memory_errors("preparing the cones", [&] {
    cones::Partition partition(blocks.second_order);
    if (blocks.nonnegative > 0 && blocks.second_order.empty()) {
      partition = {blocks.nonnegative, 1};
    } else if (blocks.nonnegative > 0) {
      std::vector<std::int64_t> sizes(blocks.nonnegative, 1);
      sizes.insert(sizes.end(), blocks.second_order.begin(), blocks.second_order.end());
      partition = cones::Partition(sizes);
    }
    return std::make_unique<ConeEngine<T>>(std::move(partition), options, blocks.free, blocks.zero);
  }));
}
template <class T>
Cones<T>::Cones(std::unique_ptr<ConeEngine<T>> engine) : engine_(std::move(engine)) {}
template <class T>
Cones<T>::Cones(Cones&&) noexcept = default;
template <class T>
Cones<T>& Cones<T>::operator=(Cones&&) noexcept = default;
template <class T>
Cones<T>::~Cones() = default;

template <class T>
ConeEngine<T>& Cones<T>::engine() const {
  if (!engine_) refuse("this Cones has been moved from");
  return *engine_;
}

template <class T>
BarrierValue Cones<T>::barrier(In x, const BarrierOutputs& outputs) {
  BarrierValue result;
  run_barrier<T>(engine(), x, outputs, on_host(result));
  return result;
}

template <class T>
void Cones<T>::barrier(In x, const BarrierOutputs& outputs, DeviceSpan<BarrierValue> result) {
  run_barrier<T>(engine(), x, outputs, on_device(result));
}

template <class T>
void Cones<T>::barrier_along(In x, In d, std::span<const double> steps,
                             detail::ArrayParameter<double> totals) {
  if (totals.size != steps.size())
    refuse("totals has {} elements, but there are {} steps", totals.size, steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    if (!std::isfinite(steps[k])) refuse("steps[{}] is {}; it must be finite", k, steps[k]);
  }
  typename ConeEngine<T>::Call call{.in = {{{"x", x}, {"d", d}}},
                                    .result = {"totals", bytes_of<double>(totals)}};
  engine().check(call);
  for (std::size_t first = 0; first < steps.size(); first += cones::steps_per_pass) {
    const std::size_t count = std::min<std::size_t>(steps.size() - first, cones::steps_per_pass);
    call.parameters.step_count = static_cast<int>(count);
    std::copy_n(&steps[first], count, call.parameters.steps.begin());
    call.result.array = bytes_of<double>({totals.data + first, count, totals.memory});
    engine().template run<cones::BarrierAlong>(call);
  }
}

template <class T>
void Cones<T>::gradient(In x, Out gradient) {
  run_barrier<T>(engine(), x, {.gradient = gradient}, {});
}

template <class T>
void Cones<T>::hessian_product(In x, In v, Out product) {
  engine().template run<cones::HessianProduct>(
      {.in = {{{"x", x}, {"v", v}}}, .out = {{{"product", product}}}});
}

template <class T>
void Cones<T>::inverse_hessian_product(In x, In v, Out product) {
  engine().template run<cones::InverseHessianProduct>(
      {.in = {{{"x", x}, {"v", v}}}, .out = {{{"product", product}}}});
}

template <class T>
double Cones<T>::max_step(In x, In d) {
  double result = 0;
  engine().template run<cones::LargestStep>({.in = {{{"x", x}, {"d", d}}}, .result = on_host(result)});
  return result;
}

template <class T>
void Cones<T>::max_step(In x, In d, DeviceSpan<double> result) {
  engine().template run<cones::LargestStep>({.in = {{{"x", x}, {"d", d}}}, .result = on_device(result)});
}

template <class T>
double Cones<T>::margin(In x) {
  double result = 0;
  engine().template run<cones::Margin>({.in = {{{"x", x}}}, .result = on_host(result)});
  return result;
}

template <class T>
void Cones<T>::margin(In x, DeviceSpan<double> result) {
  engine().template run<cones::Margin>({.in = {{{"x", x}}}, .result = on_device(result)});
}

template <class T>
void Cones<T>::shift_inside(Out x, double margin) {
  if (!(margin >= std::numeric_limits<T>::min() && margin <= std::numeric_limits<T>::max())) {
    refuse("the margin is {}; it must be positive, and within the range of the cones' type", margin);
  }
  // Above the rounding of a head to T, and the error of a long tail's norm.
  constexpr double least_gap = std::max(2 * detail::epsilon<T>, 1e-11);
  const Operand<const T> before{x.data, x.size, x.memory};
  const Operand<double> present = engine().executor().scratch();
  engine().template run<cones::Margin>({.in = {{{"x", before}}}, .result = {.array = bytes_of(present)}});
  engine().template run<cones::Shift>(
      {.in = {{{"x", before}}},
       .out = {{{"x", x}}},
       .parameters = {.wanted_margin = margin, .least_gap = least_gap, .margin = present.data}});
}

template <class T>
void Cones<T>::fill_identity(Out x) {
  engine().template run<cones::Identity>({.out = {{{"x", x}}}});
}

template <class T>
void Cones<T>::project(In x, Out projection) {
  engine().template run<cones::Projection>({.in = {{{"x", x}}}, .out = {{{"projection", projection}}}});
}

template <class T>
void Cones<T>::nt_scaling(In s, In z, Out scaling, Out lambda) {
  engine().template run<cones::NesterovTodd>(
      {.in = {{{"s", s}, {"z", z}}}, .out = {{{"scaling", scaling}, {"lambda", lambda}}}});
}

template <class T>
void Cones<T>::scaling_product(In scaling, In v, Out product) {
  run_scaling<T>(engine(), 1, scaling, v, product);
}

template <class T>
void Cones<T>::inverse_scaling_product(In scaling, In v, Out product) {
  run_scaling<T>(engine(), -1, scaling, v, product);
}

template <class T>
void Cones<T>::squared_scaling_product(In scaling, In v, Out product) {
  run_scaling<T>(engine(), 2, scaling, v, product);
}

template <class T>
CsrPattern Cones<T>::scaling_pattern() {
  const cones::ScalingMatrix& matrix = engine().scaling_matrix();
  return {matrix.offsets, matrix.columns};
}

template <class T>
void Cones<T>::scaling_values(In scaling, Out values) {
  engine().scaling_values(scaling, values);
}

template <class T>
void Cones<T>::jordan_product(In x, In y, Out product) {
  engine().template run<cones::JordanProduct>(
      {.in = {{{"x", x}, {"y", y}}}, .out = {{{"product", product}}}});
}

template <class T>
void Cones<T>::jordan_divide(In x, In y, Out quotient) {
  engine().template run<cones::JordanQuotient>(
      {.in = {{{"x", x}, {"y", y}}}, .out = {{{"quotient", quotient}}}});
}

template <class T>
std::int64_t Cones<T>::count() const {
  return engine().partition().count();
}

template <class T>
std::int64_t Cones<T>::length() const {
  return engine().length();
}

template <class T>
Backend Cones<T>::backend() const {
  return engine().backend();
}

template <class T>
std::string Cones<T>::device_name() const {
  return engine().executor().device_name();
}

template class Cones<float>;
template class Cones<double>;

}  // namespace warpsolve
