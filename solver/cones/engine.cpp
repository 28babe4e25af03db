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
ConeEngine<T>::ConeEngine(cones::Partition partition, const ConeOptions& options)
    : partition_(std::move(partition)),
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
    if (named.name != nullptr && std::cmp_not_equal(named.array.size, partition_.length())) {
      refuse("{} has {} elements, but the cones' sizes add up to {}", named.name, named.array.size,
             partition_.length());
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
                           locate(call.result, alignof(double), false)};
  for (std::size_t output = inputs; output < extents.size(); ++output) {
    for (std::size_t other = 0; other < output; ++other)
      check_apart(extents[output], extents[other], other < inputs);
  }
}

template <class T>
void ConeEngine<T>::run_checked(int formula, const Call& call) {
  cones::Request<T> request{{call.in[0].array, call.in[1].array},
                            {call.out[0].array, call.out[1].array},
                            call.values.array,
                            call.result.array,
                            call.parameters};
  request.parameters.weight = weight_;
  executor_->run(formula, request);
}

template class ConeEngine<float>;
template class ConeEngine<double>;

}  // namespace detail
}  // namespace warpsolve
