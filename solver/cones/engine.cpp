#include "solver/cones/engine.hpp"

#include <utility>
#include <warpsolve/devices.hpp>

#include "kernels/core/errors.hpp"

namespace warpsolve {

void ConeOptions::validate() const {
  SolverOptions{.backend = backend, .threads = threads, .device = device, .stream = stream}.validate();
  if (backend == Backend::cusparse) detail::refuse("cones have no cusparse back end: use cuda");
}

namespace detail {
namespace {

Backend choose_backend(const ConeOptions& options) {
  options.validate();
  if (options.backend != Backend::cuda && !options.device && !options.stream) return Backend::cpu;
  const Devices devices = find_devices();
  if (devices.gpus.empty()) {
    refuse("the cuda back end is not available: {}. The cpu back end runs anywhere", devices.why_no_gpu);
  }
  return Backend::cuda;
}

/// An array's bytes.
struct Extent {
  const char* name;
  std::uintptr_t begin;
  std::uintptr_t end;
  bool may_be_input;  ///< For an output: it may be the very same array as an input.
};

void check_apart(const Extent& output, const Extent& other, bool other_is_input) {
  if (output.begin >= other.end || other.begin >= output.end) return;
  if (!other_is_input || !output.may_be_input) refuse("{} overlaps {}", output.name, other.name);
  if (output.begin != other.begin)
    refuse("{} overlaps {} without being the same array", output.name, other.name);
}

}  // namespace

template <class T>
ConeEngine<T>::ConeEngine(cones::Partition partition, const ConeOptions& options, std::int64_t free,
                          std::int64_t zero)
    : partition_(std::move(partition)),
      free_(free),
      zero_(zero),
      backend_(choose_backend(options)),
      weight_(options.convention == BarrierConvention::half_log ? 0.5 : 1) {
#if WARPSOLVE_HAS_CUDA
  if (backend_ == Backend::cuda) {
    executor_ = cones::make_gpu_executor<T>(partition_, options.device, options.stream.value_or(nullptr));
    return;
  }
#endif
  executor_ = cones::make_cpu_executor<T>(partition_, options.threads);
}

template <class T>
void ConeEngine<T>::check(const Call& call) const {
  const auto locate = [&](const auto& named, std::size_t alignment, bool may_be_input) -> Extent {
    const auto& [name, array] = named;
    if (name == nullptr || array.size == 0) return {};
    const auto begin = reinterpret_cast<std::uintptr_t>(array.data);
    if (array.data == nullptr) refuse("{} is a null pointer", name);
    if (begin % alignment != 0) refuse("{} is not aligned to {} bytes", name, alignment);
    executor_->check_memory(array.data, array.memory, name);
    return {name, begin, begin + array.size * sizeof(*array.data), may_be_input};
  };
  const auto vector = [&](const auto& named) {
    if (named.name != nullptr && std::cmp_not_equal(named.array.size, length())) {
      refuse("{} has {} elements, but the cones' sizes add up to {}", named.name, named.array.size, length());
    }
    return locate(named, sizeof(T), true);
  };
  if (call.values.name != nullptr && std::cmp_not_equal(call.values.array.size, partition_.count())) {
    refuse("{} has {} elements, but there are {} cones", call.values.name, call.values.array.size,
           partition_.count());
  }
  constexpr std::size_t inputs = 2;
  const std::array extents{vector(call.in[0]),
                           vector(call.in[1]),
                           vector(call.out[0]),
                           vector(call.out[1]),
                           locate(call.values, sizeof(T), false),
                           locate(call.result, call.result_alignment, false)};
  for (std::size_t output = inputs; output < extents.size(); ++output) {
    for (std::size_t other = 0; other < output; ++other)
      check_apart(extents[output], extents[other], other < inputs);
  }
}

template <class T>
void ConeEngine<T>::run_checked(int formula, const Call& call) {
  cones::Request<T> request{{conic(call.in[0].array), conic(call.in[1].array)},
                            {conic(call.out[0].array), conic(call.out[1].array)},
                            call.values.array,
                            call.result.array,
                            call.parameters};
  request.parameters.weight = weight_;
  executor_->run(formula, request);
  if (free_ + zero_ == 0 || formula == cones::AllFormulas::index_of<cones::Shift>()) return;
  const auto kept =
      static_cast<std::size_t>(formula == cones::AllFormulas::index_of<cones::Projection>() ? free_ : 0);
  for (const auto& [name, out] : call.out) {
    if (out.data == nullptr) continue;
    if (kept > 0) executor_->copy({out.data, kept, out.memory}, call.in[0].array);
    executor_->copy({out.data + kept, static_cast<std::size_t>(free_ + zero_) - kept, out.memory}, {});
  }
}

template <class T>
const cones::ScalingMatrix& ConeEngine<T>::scaling_matrix() {
  if (!scaling_matrix_) {
    scaling_matrix_ = reporting_memory_errors(
        "listing the scaling's entries", [&] { return cones::scaling_matrix(partition_, free_ + zero_); });
  }
  return *scaling_matrix_;
}

template <class T>
void ConeEngine<T>::scaling_values(Operand<const T> scaling, Operand<T> values) {
  const std::vector<cones::ScalingEntry>& entries = scaling_matrix().entries;
  if (values.size != entries.size())
    refuse("values has {} elements, but the scaling's pattern has {} entries", values.size, entries.size());
  check({.in = {{{"scaling", scaling}}},
         .result = {"values", bytes_of(values)},
         .result_alignment = sizeof(T)});
  const Operand<T> image = executor_->image();
  executor_->run(cones::AllFormulas::index_of<cones::Identity>(), {.out = {image}});
  executor_->run(cones::AllFormulas::index_of<cones::ScalingProduct>(),
                 {.in = {conic(scaling), {image.data, image.size, image.memory}}, .out = {image}});
  executor_->scaling_values(entries, conic(scaling), values);
}

template class ConeEngine<float>;
template class ConeEngine<double>;

}  // namespace detail
}  // namespace warpsolve
