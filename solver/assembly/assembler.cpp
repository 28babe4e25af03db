#include <cmath>
#include <warpsolve/assembly.hpp>
#include <warpsolve/grid_loops.hpp>

#include "kernels/assembly/operations.hpp"
#include "kernels/core/canonical.hpp"
#include "solver/assembly/machine.hpp"

namespace warpsolve {
namespace {

namespace assembly = detail::assembly;
using assembly::ArrayChecks;
using detail::ByteRange;
using detail::Operand;
using detail::refuse;
using detail::run_on;

template <class T>
void check_blocks(const std::vector<ScaledRows<T>>& blocks, const ArrayChecks& arrays) {
  if (blocks.empty()) refuse("there are no blocks to stack");
  std::int64_t rows = 0;
  for (std::size_t place = 0; place < blocks.size(); ++place) {
    const CsrView<T>& matrix = blocks[place].matrix;
    const double scale = blocks[place].scale;
    try {
      arrays.check(matrix);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("block {}: {}", place, error.what()));
    }
    if (matrix.cols() != blocks[0].matrix.cols()) {
      refuse("block {} has {} columns, but block 0 has {}", place, matrix.cols(), blocks[0].matrix.cols());
    }
    if (!(std::abs(scale) <= detail::largest_real<T>) ||
        (scale != 0 && static_cast<detail::RealOf<T>>(scale) == 0)) {
      refuse("block {} has scale {}; it must be finite, and not round to 0, in {}", place, scale,
             to_string(scalar_type_of<T>));
    }
    rows += matrix.rows();
  }
  detail::check_dimensions(rows, blocks[0].matrix.cols());
}

}  // namespace

template <Memory Where>
Assembler<Where>::Assembler(const AssemblyOptions& options) {
  assembly::check_options(options, Where);
  machine_ = std::make_unique<detail::AssemblyMachine<Where>>(options);
}
template <Memory Where>
Assembler<Where>::Assembler(Assembler&&) noexcept = default;
template <Memory Where>
Assembler<Where>& Assembler<Where>::operator=(Assembler&&) noexcept = default;
template <Memory Where>
Assembler<Where>::~Assembler() = default;

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::sum_triplets(const detail::TripletArrays<T>& triplets) {
  return run_on<MatrixIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    detail::check_dimensions(triplets.rows, triplets.cols, triplets.index_base);
    assembly::check_triplet_counts(triplets.row_indices.size, triplets.column_indices.size,
                                   triplets.values.size);
    // The GPU's sort carries each triplet's place in 32 bits.
    if (Where == Memory::device && triplets.values.size > UINT32_MAX) {
      refuse("there are {} triplets, and a GPU takes at most {}", triplets.values.size, UINT32_MAX);
    }
    arrays.check("row_indices", triplets.row_indices);
    arrays.check("column_indices", triplets.column_indices);
    arrays.check("values", triplets.values);
    return machine.from_triplets(triplets);
  });
}

template <Memory Where>
template <class T>
ValueCounts<Where, T> Assembler<Where>::count(Operand<const T> values) {
  return run_on<ValueCounts<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    arrays.check("values", values);
    return assembly::count_values(machine, values);
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::compress(const detail::DenseArray<T>& dense, double threshold,
                                              bool masked) {
  return run_on<MatrixIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    detail::check_dimensions(dense.rows, dense.cols);
    assembly::check_threshold(threshold);
    assembly::check_dense_size("dense", dense.values.size, dense.rows, dense.cols);
    arrays.check("dense", dense.values);
    if (masked) {
      assembly::check_dense_size("mask", dense.mask.size, dense.rows, dense.cols);
      arrays.check("mask", dense.mask);
      assembly::check_mask_apart(bytes_of(dense.mask), bytes_of(dense.values));
    }
    return assembly::from_dense(machine, dense, threshold);
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::thin(const CsrView<T>& matrix, double threshold) {
  return run_on<MatrixIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    assembly::check_threshold(threshold);
    arrays.check(matrix);
    return assembly::drop_below(machine, matrix, threshold);
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::first_differences(std::span<const std::int64_t> extents,
                                                       const StencilOptions& options) {
  return run_on<MatrixIn<Where, T>>(machine_, [&]<class Machine>(Machine& machine, const ArrayChecks&) {
    return assembly::from_stencil<Machine, T>(
        machine, assembly::gradient_stencil(extents, options, scalar_type_of<T>));
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::second_differences(std::span<const std::int64_t> extents,
                                                        const StencilOptions& options) {
  return run_on<MatrixIn<Where, T>>(machine_, [&]<class Machine>(Machine& machine, const ArrayChecks&) {
    return assembly::from_stencil<Machine, T>(
        machine, assembly::laplacian_stencil(extents, options, scalar_type_of<T>));
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::stack_rows(const std::vector<ScaledRows<T>>& blocks) {
  return run_on<MatrixIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    check_blocks(blocks, arrays);
    return assembly::stack_rows(machine, blocks);
  });
}

template <Memory Where>
template <Scalar T>
MatrixIn<Where, T> Assembler<Where>::near_pairs(Operand<const T> points, int dimensions,
                                                double squared_radius) {
  return run_on<MatrixIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    assembly::check_points(points.size, dimensions, squared_radius, detail::largest_real<T>);
    arrays.check("points", points);
    return assembly::from_neighbours(machine, points, dimensions, squared_radius);
  });
}

template <Memory Where>
template <class T>
VectorIn<Where, T> Assembler<Where>::zeroed(std::int64_t length) {
  if (length < 0) refuse("the length is {}; it must not be negative", length);
  return run_on<VectorIn<Where, T>>(machine_, [&](auto& machine, const ArrayChecks&) {
    return machine.result(machine.template zeros<T>(length));
  });
}

template <Memory Where>
std::shared_ptr<const detail::SegmentList> Assembler<Where>::list_segments(
    std::span<const ByteRange> buffers) {
  return run_on<std::shared_ptr<detail::SegmentList>>(
      machine_, [&]([[maybe_unused]] auto& machine, const ArrayChecks& arrays) {
        arrays.check(buffers);
        auto list = std::make_shared<detail::SegmentList>(buffers);
        if constexpr (Where == Memory::device) machine.upload(*list);
        return list;
      });
}

template <Memory Where>
void Assembler<Where>::move_segments(const detail::SegmentList* list, ByteRange packed,
                                     std::size_t element_bytes, bool packing) {
  if (list == nullptr) refuse("these Segments have been moved from");
  run_on<void>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    if (std::cmp_not_equal(packed.bytes, list->bytes())) {
      refuse("packed has {} elements, but the buffers' lengths add up to {}", packed.bytes / element_bytes,
             list->bytes() / element_bytes);
    }
    if constexpr (Where == Memory::device) {
      if (list->device != machine.gpu().index) {
        refuse("the buffers are on device {}, but the work is on device {}", list->device,
               machine.gpu().index);
      }
    }
    arrays.check("packed", packed);
    list->check_apart(packed, packing);
    machine.copy_segments(*list, const_cast<void*>(packed.data), packing);
  });
}

template <Memory Where>
void Assembler<Where>::fill_bytes(ByteRange array, ByteRange value) {
  run_on<void>(machine_, [&](auto& machine, const ArrayChecks& arrays) {
    arrays.check("the array", array);
    machine.fill(const_cast<void*>(array.data), array.bytes, value);
  });
}

void detail::AssemblerAccess::run_tasks(HostAssembler& assembler, int count,
                                        const std::function<void(int)>& task) {
  run_on<void>(assembler.machine_,
               [&](assembly::Host& host, const ArrayChecks&) { host.pool().run(count, task); });
}

void detail::AssemblerAccess::run_kernel(DeviceAssembler& assembler,
                                         const std::function<int(Stream, void*)>& launch, void* results,
                                         std::size_t bytes) {
  run_on<void>(assembler.machine_,
               [&](auto& device, const ArrayChecks&) { device.run_kernel(launch, results, bytes); });
}

#define WARPSOLVE_ZEROS(W, T) template VectorIn<W, T> Assembler<W>::zeroed<T>(std::int64_t);
#define WARPSOLVE_COUNTING(W, T) \
  WARPSOLVE_ZEROS(W, T)          \
  template ValueCounts<W, T> Assembler<W>::count(Operand<const T>);
#define WARPSOLVE_MATRICES(W, T)                                                              \
  template MatrixIn<W, T> Assembler<W>::sum_triplets(const detail::TripletArrays<T>&);        \
  template MatrixIn<W, T> Assembler<W>::compress(const detail::DenseArray<T>&, double, bool); \
  template MatrixIn<W, T> Assembler<W>::thin(const CsrView<T>&, double);                      \
  template MatrixIn<W, T> Assembler<W>::first_differences<T>(std::span<const std::int64_t>,   \
                                                             const StencilOptions&);          \
  template MatrixIn<W, T> Assembler<W>::second_differences<T>(std::span<const std::int64_t>,  \
                                                              const StencilOptions&);         \
  template MatrixIn<W, T> Assembler<W>::stack_rows(const std::vector<ScaledRows<T>>&);
#define WARPSOLVE_PRECISION(W, R)        \
  WARPSOLVE_MATRICES(W, R)               \
  WARPSOLVE_MATRICES(W, std::complex<R>) \
  WARPSOLVE_COUNTING(W, R)               \
  WARPSOLVE_ZEROS(W, std::complex<R>)    \
  template MatrixIn<W, R> Assembler<W>::near_pairs(Operand<const R>, int, double);
#define WARPSOLVE_ASSEMBLER(W)         \
  template class Assembler<W>;         \
  WARPSOLVE_PRECISION(W, float)        \
  WARPSOLVE_PRECISION(W, double)       \
  WARPSOLVE_COUNTING(W, std::int32_t)  \
  WARPSOLVE_COUNTING(W, std::uint32_t) \
  WARPSOLVE_COUNTING(W, std::int64_t)  \
  WARPSOLVE_COUNTING(W, std::uint64_t) \
  WARPSOLVE_ZEROS(W, std::uint8_t)
WARPSOLVE_ASSEMBLER(Memory::host)
WARPSOLVE_ASSEMBLER(Memory::device)

}  // namespace warpsolve
