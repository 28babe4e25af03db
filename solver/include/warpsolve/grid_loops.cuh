// Loops over a Grid, on a DeviceAssembler's stream. Lambdas need nvcc's --extended-lambda.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <vector>
#include <warpsolve/grid_loops.hpp>

namespace warpsolve {
namespace detail {

template <int Axes, class Visit>
__global__ void __launch_bounds__(GridParts::lanes)
    visit_grid_kernel(Grid<Axes> grid, GridParts parts, Visit visit) {
  const auto part = static_cast<int>(blockIdx.x);
  const std::int64_t length = parts.length_of(part);
  for (std::int64_t k = threadIdx.x; k < length; k += GridParts::lanes) {
    visit(grid.index(part * parts.length + k));
  }
}

template <class Result, int Axes, class Transform>
__global__ void __launch_bounds__(GridParts::lanes)
    reduce_grid_kernel(Grid<Axes> grid, GridParts parts, Reduce reduce, Transform transform,
                       Result* results) {
  __shared__ Result totals[GridParts::lanes];
  const auto part = static_cast<int>(blockIdx.x);
  const auto lane = static_cast<int>(threadIdx.x);
  const std::int64_t length = parts.length_of(part);
  auto total = identity_of<Result>(reduce);
  for (std::int64_t k = lane; k < length; k += GridParts::lanes) {
    total = combine(reduce, total, as_term<Result>(transform(grid.index(part * parts.length + k))));
  }
  totals[lane] = total;
  for (int half = GridParts::lanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) totals[lane] = combine(reduce, totals[lane], totals[lane + half]);
  }
  if (lane == 0) results[part] = totals[0];
}

template <class... Parameters, class... Arguments>
cudaError_t launch_parts(void (*kernel)(Parameters...), int parts, Stream stream,
                         const Arguments&... arguments) {
  if (parts == 0) return cudaSuccess;
  const cudaLaunchConfig_t config{dim3(parts), dim3(GridParts::lanes), 0, stream, nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace detail

/// Queues a kernel that calls visit(GridIndex<Axes>) once for each point.
template <int Axes, class Visit>
void for_each(DeviceAssembler& assembler, const Grid<Axes>& grid, const Visit& visit) {
  const detail::GridParts parts(grid.size());
  detail::AssemblerAccess::run_kernel(assembler, [&](Stream stream, void*) {
    return detail::launch_parts(detail::visit_grid_kernel<Axes, Visit>, parts.count, stream, grid, parts,
                                visit);
  });
}

/// As on the host, with the same bits if the terms are the same. Waits for the stream.
template <detail::Reducible Result = double, int Axes, class Transform>
[[nodiscard]] Result transform_reduce(DeviceAssembler& assembler, const Grid<Axes>& grid, Reduce reduce,
                                      const Transform& transform) {
  const detail::GridParts parts(grid.size());
  std::vector<Result> results(parts.count);
  const auto launch = [&](Stream stream, void* on_device) {
    return detail::launch_parts(detail::reduce_grid_kernel<Result, Axes, Transform>, parts.count, stream,
                                grid, parts, reduce, transform, static_cast<Result*>(on_device));
  };
  detail::AssemblerAccess::run_kernel(assembler, launch, results.data(), results.size() * sizeof(Result));
  return detail::combine_parts(reduce, results);
}

}  // namespace warpsolve
