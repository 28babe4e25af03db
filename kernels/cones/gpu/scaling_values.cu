#include "kernels/cones/gpu/scaling_values.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cones {

template <class T>
void launch_scaling_values(std::span<const ScalingEntry> entries, const T* scaling, const T* image, T* values,
                           cudaStream_t stream) {
  cuda::for_each(std::ssize(entries), stream, [=, of = entries.data()] __device__(std::int64_t k) {
    values[k] = of[k].value(scaling, image);
  });
}

template void launch_scaling_values(std::span<const ScalingEntry>, const float*, const float*, float*,
                                    cudaStream_t);
template void launch_scaling_values(std::span<const ScalingEntry>, const double*, const double*, double*,
                                    cudaStream_t);

}  // namespace warpsolve::detail::cones
