#include <algorithm>
#include <memory>
#include <utility>
#include <vector>
#include <warpsolve/assembly.hpp>

#include "apps/c_api/arrays.hpp"
#include "apps/c_api/boundary.hpp"
#include "apps/c_api/options.hpp"
#include "kernels/core/with_scalar.hpp"

using namespace warpsolve;
using namespace warpsolve::c_api;

struct warpsolve_matrix {
  warpsolve_csr csr;
  std::shared_ptr<const void> owner;  ///< A CsrMatrix or DeviceCsrMatrix, of any scalar.
};

namespace {

template <class Matrix>
warpsolve_matrix handle_of(Matrix made) {
  const auto owner = std::make_shared<const Matrix>(std::move(made));
  const detail::CsrArrays arrays = csr_view(*owner).arrays();
  const auto array = [&](const void* data, std::size_t size, std::int32_t type) {
    return warpsolve_array{const_cast<void*>(data), static_cast<std::int64_t>(size), type,
                           code_of(arrays.memory)};
  };
  const ScalarType scalar = scalar_type_of<typename detail::MatrixAdapter<Matrix>::Value>;
  return {{arrays.rows, arrays.cols, array(arrays.offsets.data, arrays.offsets.size, WARPSOLVE_INT64),
           array(arrays.columns.data, arrays.columns.size, WARPSOLVE_INT32),
           array(arrays.values, arrays.nnz, code_of(scalar)), 0},
          owner};
}

/// Keeps what `make` returns, given an assembler for that memory and a value of that type.
template <class Make>
warpsolve_matrix assemble(std::int32_t type, std::int32_t memory, const warpsolve_options* options,
                          Make make) {
  const SolverOptions& where = or_defaults(options).settings.solver;
  return detail::with_scalar(scalar_of(type, "the matrix"), [&](auto scalar) {
    if (memory_of(memory, "the matrix") == Memory::host) {
      HostAssembler host({.threads = where.threads});
      return handle_of(make(host, scalar));
    }
    DeviceAssembler gpu({.device = where.device, .stream = where.stream});
    return handle_of(make(gpu, scalar));
  });
}

/// Returns use(the Grid), whose number of axes is part of its type.
template <int Axes = 1, class Use>
auto with_grid(const std::vector<std::int64_t>& shape, Use use) {
  if constexpr (Axes < max_stencil_axes) {
    if (shape.size() > Axes) return with_grid<Axes + 1>(shape, use);
  }
  if (shape.size() != Axes)
    refuse("the shape has {} axes; it must have from 1 to {}", shape.size(), max_stencil_axes);
  std::int64_t extents[Axes];
  std::ranges::copy(shape, extents);
  return use(Grid<Axes>(extents));
}

enum class Differences : std::uint8_t { first, second };

warpsolve_code create_stencil(warpsolve_matrix** matrix, Differences order, const warpsolve_array& shape,
                              std::int32_t type, std::int32_t memory, const warpsolve_options* options) {
  return create(matrix, [&] {
    const StencilOptions& stencil = or_defaults(options).stencil;
    return assemble(type, memory, options, [&]<class T>(auto& assembler, T /*scalar*/) {
      return with_grid(host_integers(shape, "the shape"), [&](const auto& grid) {
        return order == Differences::first ? assembler.template gradient<T>(grid, stencil)
                                           : assembler.template laplacian<T>(grid, stencil);
      });
    });
  });
}

template <class T>
CsrView<T> view_of(const warpsolve_csr& matrix) {
  return CsrView<T>(csr_arrays(matrix, scalar_type_of<T>));
}

}  // namespace

warpsolve_code warpsolve_matrix_gradient(warpsolve_matrix** matrix, warpsolve_array shape, int32_t type,
                                         int32_t memory, const warpsolve_options* options) {
  return create_stencil(matrix, Differences::first, shape, type, memory, options);
}

warpsolve_code warpsolve_matrix_laplacian(warpsolve_matrix** matrix, warpsolve_array shape, int32_t type,
                                          int32_t memory, const warpsolve_options* options) {
  return create_stencil(matrix, Differences::second, shape, type, memory, options);
}

warpsolve_code warpsolve_matrix_stack(warpsolve_matrix** matrix, int64_t count, const warpsolve_csr* blocks,
                                      const double* scales, const warpsolve_options* options) {
  return create(matrix, [&] {
    if (count < 1) refuse("there are {} blocks to stack; there must be one or more", count);
    const warpsolve_array& first = present(blocks, "the array of blocks").values;
    return assemble(first.type, first.memory, options, [&]<class T>(auto& assembler, T /*scalar*/) {
      std::vector<ScaledRows<T>> scaled;
      for (std::int64_t place = 0; place < count; ++place) {
        if (blocks[place].values.memory != first.memory)
          refuse("block {} is not in block 0's memory: all must be on the host or all on the device", place);
        scaled.emplace_back(view_of<T>(blocks[place]), scales != nullptr ? scales[place] : 1);
      }
      return assembler.stack_rows(scaled);
    });
  });
}

warpsolve_code warpsolve_matrix_drop_below(warpsolve_matrix** matrix, const warpsolve_csr* sparse,
                                           double threshold, const warpsolve_options* options) {
  return create(matrix, [&] {
    const warpsolve_array& values = present(sparse, "the sparse matrix").values;
    return assemble(values.type, values.memory, options, [&]<class T>(auto& assembler, T /*scalar*/) {
      return assembler.drop_below(view_of<T>(*sparse), threshold);
    });
  });
}

warpsolve_code warpsolve_matrix_from_dense(warpsolve_matrix** matrix, int64_t rows, int64_t cols,
                                           warpsolve_array dense, double threshold,
                                           const warpsolve_options* options) {
  return create(matrix, [&] {
    return assemble(dense.type, dense.memory, options,
                    [&]<Memory Where, class T>(Assembler<Where>& assembler, T /*scalar*/) {
                      using Span =
                          std::conditional_t<Where == Memory::host, std::span<const T>, DeviceSpan<const T>>;
                      const auto values = operand<const T>(dense, scalar_type_of<T>, "the dense array");
                      return assembler.from_dense(rows, cols, Span(values.data, values.size), threshold);
                    });
  });
}

warpsolve_code warpsolve_matrix_csr(const warpsolve_matrix* matrix, warpsolve_csr* csr) {
  return guarded([&] { present(csr, "the place for the arrays") = present(matrix, "the matrix").csr; });
}

void warpsolve_matrix_destroy(warpsolve_matrix* matrix) { delete matrix; }
