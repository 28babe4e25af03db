// From a dense array on the GPU to a regularised solution, with no array crossing to the host: a camera's
// blur is compressed to a sparse A, and a noisy picture is restored by minimising
// |A x - b|^2 + lambda^2 |D x|^2.
#include <array>
#include <cmath>
#include <exception>
#include <iostream>
#include <warpsolve/grid_loops.cuh>
#include <warpsolve/solver.hpp>

namespace {

using namespace warpsolve;

constexpr int side = 96;
constexpr int pixels = side * side;

/// Stands in for a measured system matrix: what each pixel sees of the others, blurred most in the corners.
DeviceVector<float> measure_camera(DeviceAssembler& gpu) {
  auto dense = gpu.zeros<float>(std::int64_t{pixels} * pixels);
  for_each(gpu, Grid(side, side, side, side), [to = dense.span().data()] __device__(const GridIndex<4>& at) {
    const float width = 2 + hypotf(at[0] - side / 2.0F, at[1] - side / 2.0F) / side;
    const float apart = hypotf(at[0] - at[2], at[1] - at[3]) / width;
    to[at.position] = expf(-apart * apart / 2) / (6.2831853F * width * width);
  });
  return dense;
}

/// Ripples that fade outward.
__device__ float scene(const GridIndex<2>& at) {
  const float radius = hypotf(at[0] - 44.0F, at[1] - 50.0F);
  return expf(-radius * radius / 800) * (1 + cosf(radius / 2));
}

/// The scene through the whole camera, with noise of up to 0.01.
void take_picture(DeviceAssembler& gpu, DeviceSpan<const float> camera, DeviceSpan<float> picture) {
  const Grid image(side, side);
  for_each(gpu, image,
           [image, dense = camera.data(), to = picture.data()] __device__(const GridIndex<2>& at) {
             float sum = 0;
             for (int j = 0; j < pixels; ++j) sum += dense[at.position * pixels + j] * scene(image.index(j));
             const double noise = fmod(43758.5453 * fabs(sin(12.9898 * at.position)), 2.0) - 1;
             to[at.position] = sum + 0.01F * static_cast<float>(noise);
           });
}

double percent_from_scene(DeviceAssembler& gpu, const float* x) {
  const Grid image(side, side);
  const double error = transform_reduce(gpu, image, Reduce::sum, [x] __device__(const GridIndex<2>& at) {
    return (x[at.position] - scene(at)) * (x[at.position] - scene(at));
  });
  const double size = transform_reduce(
      gpu, image, Reduce::sum, [] __device__(const GridIndex<2>& at) { return scene(at) * scene(at); });
  return 100 * std::sqrt(error / size);
}

DeviceVector<float> restore(DeviceAssembler& gpu, DeviceSpan<const float> camera,
                            DeviceSpan<const float> picture, double lambda) {
  const auto a = gpu.from_dense(pixels, pixels, camera, 1e-5);
  const auto d = gpu.gradient<float>(Grid(side, side));
  Solver solver(gpu.stack_rows<float>({a, {d, lambda}}));

  const auto flat = gpu.zeros<float>(d.rows);
  auto b = gpu.zeros<float>(solver.rows());
  gpu.pack(gpu.segments(std::array{picture, flat.span()}), b.span());

  auto x = gpu.zeros<float>(pixels);
  const Summary summary = solver.solve(b.span(), x.span(), {.max_iterations = 2000});
  std::cout << a.nnz() << " entries, lambda " << lambda << ": " << to_string(summary.status);
  return x;
}

void deblur() {
  DeviceAssembler gpu;
  const DeviceVector<float> camera = measure_camera(gpu);
  auto picture = gpu.zeros<float>(pixels);
  take_picture(gpu, camera.span(), picture.span());
  std::cout << "picture: error " << percent_from_scene(gpu, picture.span().data()) << "%\n";
  for (const double lambda : {0.0, 0.05}) {
    const DeviceVector<float> x = restore(gpu, camera.span(), picture.span(), lambda);
    std::cout << ", error " << percent_from_scene(gpu, x.span().data()) << "%\n";
  }
}

}  // namespace

int main() {
  try {
    deblur();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "deblur: " << error.what() << '\n';
    return 1;
  }
}
