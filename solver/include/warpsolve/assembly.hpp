// Building sparse matrices where the data already is: on the host or on a GPU, with the same results.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>
#include <warpsolve/assembly_types.hpp>
#include <warpsolve/grid.hpp>

namespace warpsolve {

struct AssemblyOptions {
  /// For a HostAssembler: CPU threads; 0 is one for each core that the process may use.
  int threads = 0;
  /// For a DeviceAssembler: the CUDA device's number; by default the calling thread's current one.
  std::optional<int> device{};
  /// For a DeviceAssembler: where work is queued; by default the default stream.
  std::optional<Stream> stream{};
};

template <Memory Where>
class Assembler;

namespace detail {

template <Memory Where>
struct AssemblyMachine;
struct AssemblerAccess;
class SegmentList;

template <class Array>
using ValueOf = std::remove_const_t<ElementOf<std::remove_reference_t<Array>>>;

template <Memory Where, class Array>
constexpr void require_memory() {
  static_assert(memory_of<std::remove_cvref_t<Array>> == Where,
                "warpsolve: a HostAssembler takes host arrays, and a DeviceAssembler takes DeviceSpans.");
}

}  // namespace detail

/// Separate buffers, checked and listed once for any number of calls of pack() and unpack(). It does not own
/// them. T is const if they may only be read.
template <Memory Where, class T>
class Segments {
 public:
  /// The sum of the buffers' lengths.
  [[nodiscard]] std::size_t length() const { return length_; }

 private:
  friend Assembler<Where>;
  Segments(std::shared_ptr<const detail::SegmentList> list, std::size_t length)
      : list_(std::move(list)), length_(length) {}

  std::shared_ptr<const detail::SegmentList> list_;
  std::size_t length_;
};

/// Use it as HostAssembler, whose operands are contiguous host arrays (std::vector, std::span, Eigen
/// vectors), or as DeviceAssembler, whose operands are DeviceSpans. The two give the same bits.
///
/// A call that returns arrays has finished when it returns; fill(), pack() and unpack() on a GPU are only
/// queued, and allocate nothing. A call that throws on bad input has changed nothing. An Assembler serves one
/// thread at a time. A DeviceAssembler keeps its calls' freed memory for later ones, until it is destroyed.
template <Memory Where>
class Assembler {
 public:
  explicit Assembler(const AssemblyOptions& options = {});
  Assembler(Assembler&&) noexcept;
  Assembler& operator=(Assembler&&) noexcept;
  ~Assembler();

  /// Entries in any order. Those at one place are summed in their given order, 1,024 at a time.
  template <class Rows, class Columns, class Values>
  [[nodiscard]] auto from_triplets(std::int64_t rows, std::int64_t cols, const Rows& row_indices,
                                   const Columns& column_indices, const Values& values, int index_base = 0) {
    detail::require_memory<Where, Rows>();
    detail::require_memory<Where, Columns>();
    return sum_triplets<detail::ValueOf<const Values>>({rows, cols, detail::as_index_array(row_indices),
                                                        detail::as_index_array(column_indices), input(values),
                                                        index_base});
  }

  /// The distinct values of an array, and how often each occurs.
  template <class Values>
  [[nodiscard]] auto count_values(const Values& values) {
    static_assert(detail::Countable<detail::ValueOf<const Values>>,
                  "warpsolve: count_values takes float, double, or integers of 32 or 64 bits.");
    return count(input(values));
  }

  /// The entries of a row-major array whose magnitude reaches `threshold`. A `mask` of the array's size gets
  /// 0 for each of those, and 1 for each that is left.
  template <class Dense, class Mask = std::nullptr_t>
  [[nodiscard]] auto from_dense(std::int64_t rows, std::int64_t cols, const Dense& dense, double threshold,
                                Mask&& mask = nullptr) {
    return compress<detail::ValueOf<const Dense>>({rows, cols, input(dense), nullptr, optional_mask(mask)},
                                                  threshold, !std::is_null_pointer_v<Mask>);
  }

  /// The same, and zeroes the kept entries in `dense`: the result and what is left add up to the original.
  template <class Dense, class Mask = std::nullptr_t>
  [[nodiscard]] auto take_from_dense(std::int64_t rows, std::int64_t cols, Dense&& dense, double threshold,
                                     Mask&& mask = nullptr) {
    using T = detail::ValueOf<Dense>;
    return compress<T>({rows, cols, input(dense), output<T>(dense).data, optional_mask(mask)}, threshold,
                       !std::is_null_pointer_v<Mask>);
  }

  /// The entries of a sparse matrix whose magnitude reaches `threshold`. Each row's columns must ascend.
  template <detail::MatrixOperand Sparse>
  [[nodiscard]] auto drop_below(const Sparse& matrix, double threshold) {
    return detail::MatrixAdapter<Sparse>::with_view(matrix,
                                                    [&](const auto& view) { return thin(view, threshold); });
  }

  /// Forward differences: the rows for the first axis, then those for the second, and so on.
  template <Scalar T, int Axes>
  [[nodiscard]] MatrixIn<Where, T> gradient(const Grid<Axes>& grid, const StencilOptions& options = {}) {
    return first_differences<T>(extents_of(grid), options);
  }

  /// The sum of the second differences. It is -D'D, where D is the gradient with the same options.
  template <Scalar T, int Axes>
  [[nodiscard]] MatrixIn<Where, T> laplacian(const Grid<Axes>& grid, const StencilOptions& options = {}) {
    return second_differences<T>(extents_of(grid), options);
  }

  /// One matrix above another: stack_rows<float>({a, {d, lambda}}) is [A; lambda D].
  template <Scalar T>
  [[nodiscard]] MatrixIn<Where, T> stack_rows(const std::vector<ScaledRows<T>>& blocks);

  /// Entry (i, j), for i != j, is the squared distance between those points if it is below `squared_radius`.
  /// Each point's `dimensions` coordinates, 1 to 3, lie together in `points`.
  template <class Points>
  [[nodiscard]] auto from_neighbours(const Points& points, int dimensions, double squared_radius) {
    using T = detail::ValueOf<const Points>;
    static_assert(Scalar<T> && !ComplexScalar<T>, "warpsolve: coordinates are float or double.");
    return near_pairs(input(points), dimensions, squared_radius);
  }

  /// `buffers` is a range of arrays of one element type, each of any length.
  template <std::ranges::forward_range Buffers>
    requires detail::Lasting<std::ranges::range_reference_t<Buffers>>
  [[nodiscard]] auto segments(Buffers&& buffers) {
    using Buffer = std::remove_reference_t<std::ranges::range_reference_t<Buffers>>;
    using T = detail::ElementOf<Buffer>;
    static_assert(std::is_trivially_copyable_v<T>, "warpsolve: segments hold trivially copyable elements.");
    static_assert(std::ranges::borrowed_range<Buffers> || detail::is_view<std::remove_cv_t<Buffer>>,
                  "warpsolve: the buffers must outlive their Segments, so they cannot be temporaries.");
    std::vector<detail::ByteRange> ranges;
    std::size_t length = 0;
    for (const auto& buffer : buffers) {
      ranges.push_back(bytes_of(input(buffer)));
      length += std::size(buffer);
    }
    return Segments<Where, T>(list_segments(ranges), length);
  }

  /// Copies the buffers end to end into `packed`, whose length is theirs together.
  template <class T, class Packed>
  void pack(const Segments<Where, T>& from, Packed&& packed) {
    move_segments(from.list_.get(), bytes_of(output<std::remove_const_t<T>>(packed)), sizeof(T), true);
  }

  /// The reverse of pack(). The buffers must not overlap one another.
  template <class T, class Packed>
  void unpack(const Packed& packed, const Segments<Where, T>& to) {
    static_assert(!std::is_const_v<T>, "warpsolve: an output operand must not be const.");
    detail::require_memory<Where, Packed>();
    move_segments(to.list_.get(), bytes_of(detail::as_operand<const T>(packed)), sizeof(T), false);
  }

  template <class Array>
  void fill(Array&& array, const detail::ValueOf<Array>& value) {
    using T = detail::ValueOf<Array>;
    static_assert(std::is_trivially_copyable_v<T> && std::has_single_bit(sizeof(T)) && sizeof(T) <= 16,
                  "warpsolve: fill takes trivially copyable elements of 1, 2, 4, 8 or 16 bytes.");
    fill_bytes(bytes_of(output<T>(array)), {&value, sizeof(T)});
  }

  /// A new vector of zeros, in this assembler's memory.
  template <class T>
    requires Scalar<T> || detail::Countable<T> || std::same_as<T, std::uint8_t>
  [[nodiscard]] VectorIn<Where, T> zeros(std::int64_t length) {
    return zeroed<T>(length);
  }

 private:
  friend detail::AssemblerAccess;

  template <class Array>
  static auto input(const Array& array) {
    detail::require_memory<Where, Array>();
    return detail::as_operand<const detail::ValueOf<const Array>>(array);
  }
  template <class T, class Array>
  static detail::Operand<T> output(Array& array) {
    detail::require_memory<Where, Array>();
    return detail::as_operand<T>(array);
  }
  template <class Mask>
  static detail::Operand<std::uint8_t> optional_mask([[maybe_unused]] Mask& mask) {
    if constexpr (std::is_null_pointer_v<Mask>) {
      return {};
    } else {
      return output<std::uint8_t>(mask);
    }
  }
  template <class T>
  static detail::ByteRange bytes_of(detail::Operand<T> array) {
    if (array.size > PTRDIFF_MAX / sizeof(T)) {
      throw Error(ErrorKind::invalid_input, "an array's size in bytes overflows 63 bits");
    }
    return {array.data, array.size * sizeof(T)};
  }
  template <int Axes>
  static std::vector<std::int64_t> extents_of(const Grid<Axes>& grid) {
    static_assert(Axes <= max_stencil_axes, "warpsolve: a stencil's grid has at most 8 axes.");
    std::vector<std::int64_t> extents(Axes);
    for (int axis = 0; axis < Axes; ++axis) extents[axis] = grid.extent(axis);
    return extents;
  }

  template <Scalar T>
  MatrixIn<Where, T> sum_triplets(const detail::TripletArrays<T>& triplets);
  template <class T>
  ValueCounts<Where, T> count(detail::Operand<const T> values);
  template <Scalar T>
  MatrixIn<Where, T> compress(const detail::DenseArray<T>& dense, double threshold, bool masked);
  template <Scalar T>
  MatrixIn<Where, T> thin(const CsrView<T>& matrix, double threshold);
  template <Scalar T>
  MatrixIn<Where, T> first_differences(std::span<const std::int64_t> extents, const StencilOptions& options);
  template <Scalar T>
  MatrixIn<Where, T> second_differences(std::span<const std::int64_t> extents, const StencilOptions& options);
  template <Scalar T>
  MatrixIn<Where, T> near_pairs(detail::Operand<const T> points, int dimensions, double squared_radius);
  template <class T>
  VectorIn<Where, T> zeroed(std::int64_t length);
  std::shared_ptr<const detail::SegmentList> list_segments(std::span<const detail::ByteRange> buffers);
  void move_segments(const detail::SegmentList* list, detail::ByteRange packed, std::size_t element_bytes,
                     bool packing);
  void fill_bytes(detail::ByteRange array, detail::ByteRange value);

  std::unique_ptr<detail::AssemblyMachine<Where>> machine_;
};

using HostAssembler = Assembler<Memory::host>;
using DeviceAssembler = Assembler<Memory::device>;

}  // namespace warpsolve
