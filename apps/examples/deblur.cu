// From a dense array on the GPU to a regularised solution, with no array crossing to the host: a camera's
// blur is compressed to a sparse A, and a noisy picture is restored by minimising |A x - b|^2 + lambda^2 |D
// x|^2.
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <warpsolve/grid_loops.cuh>
#include <warpsolve/solver.hpp>

namespace {

using namespace warpsolve;

constexpr int side = 96;
constexpr int pixels = side * side;

/// Stands in for a measured system matrix: what each pixel sees of each other, more blurred toward the
/// corners.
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

void deblur() {
  DeviceAssembler gpu;
  const DeviceVector<float> camera = measure_camera(gpu);
  const auto a = gpu.from_dense(pixels, pixels, camera.span(), 1e-5);
  const auto d = gpu.gradient<float>(Grid(side, side));
  std::printf("kept %.1f%% of the entries\n", 100.0 * a.nnz() / camera.size());

  auto b = gpu.zeros<float>(a.rows + d.rows);  // The picture, and then zeros for D's rows.
  take_picture(gpu, camera.span(), b.span());
  std::printf("data: error %.1f%%\n", percent_from_scene(gpu, b.span().data()));

  for (const double lambda : {0.0, 0.05}) {
    Solver solver(gpu.stack_rows<float>({a, {d, lambda}}));
    auto x = gpu.zeros<float>(pixels);
    const Summary summary = solver.solve(b.span(), x.span(), {.max_iterations = 2000});
    std::printf("%s: %s, error %.1f%%\n", lambda > 0 ? "smooth" : "plain",
                std::string(to_string(summary.status)).c_str(), percent_from_scene(gpu, x.span().data()));
  }
}

}  // namespace

int main() {
  try {
    deblur();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "deblur: %s\n", error.what());
    return 1;
  }
}
