#include "solver/assembly/checks.hpp"

#include <utility>
#include <warpsolve/options.hpp>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail::assembly {

void ArrayChecks::check(const char* name, const void* data, std::size_t size, std::size_t width,
                        std::size_t alignment) const {
  if (size == 0) return;
  if (data == nullptr) refuse("{} is a null pointer", name);
  if (size > PTRDIFF_MAX / width)
    refuse("{} has {} elements, whose size in bytes overflows 63 bits", name, size);
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0)
    refuse("{} is not aligned to {} bytes", name, alignment);
#if WARPSOLVE_HAS_CUDA
  if (gpu_ != nullptr) cuda::check_location(data, Memory::device, name, *gpu_);
#endif
}

void ArrayChecks::check(std::span<const ByteRange> buffers) const {
  // Asking the driver takes longer than copying a short buffer, and it hands out memory in such blocks.
  constexpr std::uintptr_t block_bytes = 2U << 20U;
  std::uintptr_t checked_block = UINTPTR_MAX;
  for (std::size_t number = 0; number < buffers.size(); ++number) {
    const std::uintptr_t block = reinterpret_cast<std::uintptr_t>(buffers[number].data) / block_bytes;
    if (buffers[number].bytes == 0 || (gpu_ != nullptr && block == checked_block)) continue;
    checked_block = block;
    try {
      check("it", buffers[number]);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("buffer {}: {}", number, error.what()));
    }
  }
}

void ArrayChecks::check_pattern(const CsrArrays& matrix) const {
  if (matrix.real_values) refuse("assembly takes no view from as_complex(): assemble the real matrix first");
  if (matrix.memory == Memory::device && gpu_ == nullptr)
    refuse("the matrix is on a GPU: use a DeviceAssembler");
  if (matrix.memory == Memory::host && gpu_ != nullptr)
    refuse("the matrix is on the host: use a HostAssembler");
  check_shape(matrix);
  check("offsets", matrix.offsets);
  check("columns", matrix.columns);
}

void check_options(const AssemblyOptions& options, Memory where) {
  if (where == Memory::host && (options.device || options.stream)) {
    refuse("a HostAssembler takes no CUDA device or stream");
  }
  SolverOptions{.threads = options.threads, .device = options.device}.validate();
}

void check_triplet_counts(std::size_t rows, std::size_t columns, std::size_t values) {
  if (rows != values || columns != values) {
    refuse("there are {} row indices, {} column indices and {} values; each triplet needs one of each", rows,
           columns, values);
  }
}

void check_dense_size(const char* name, std::size_t size, std::int64_t rows, std::int64_t cols) {
  if (std::cmp_not_equal(size, rows * cols)) {
    refuse("{} has {} elements, but {} x {} is {}", name, size, rows, cols, rows * cols);
  }
}

void check_mask_apart(ByteRange mask, ByteRange dense) {
  const auto begin = [](ByteRange array) { return reinterpret_cast<std::uintptr_t>(array.data); };
  if (begin(mask) < begin(dense) + dense.bytes && begin(dense) < begin(mask) + mask.bytes) {
    refuse("mask overlaps dense");
  }
}

void check_threshold(double threshold) {
  if (!(threshold >= 0)) refuse("the threshold is {}; it must be 0 or more", threshold);
}

void check_points(std::size_t coordinates, int dimensions, double squared_radius, double largest) {
  if (dimensions < 1 || dimensions > 3)
    refuse("the points have {} dimensions; they must have 1, 2 or 3", dimensions);
  if (coordinates % dimensions != 0) {
    refuse("points has {} elements, which is not a multiple of its {} dimensions", coordinates, dimensions);
  }
  if (std::cmp_greater(coordinates / dimensions, max_dimension)) {
    refuse("there are {} points, and a matrix may have at most {} rows", coordinates / dimensions,
           max_dimension);
  }
  if (!(squared_radius >= 0)) refuse("the squared radius is {}; it must be 0 or more", squared_radius);
  if (squared_radius > largest)
    refuse("the squared radius is {}, beyond the range of the coordinates' type", squared_radius);
}

}  // namespace warpsolve::detail::assembly
