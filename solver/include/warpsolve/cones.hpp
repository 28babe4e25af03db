// Second-order cones, and what an interior-point method needs of them.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <warpsolve/barrier_value.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

enum class BarrierConvention : std::uint8_t {
  log,       ///< -log(x0^2 - |x1|^2), of degree 2 for each cone.
  half_log,  ///< Half of that, of degree 1. The derivatives follow.
};

struct ConeOptions {
  /// `automatic` is the CPU unless a device or a stream is given: copying a vector costs more than any
  /// operation.
  Backend backend = Backend::automatic;
  BarrierConvention convention = BarrierConvention::log;
  /// CPU threads; 0 is one for each core that the process may use.
  int threads = 0;
  /// The CUDA device's number; by default the calling thread's current one.
  std::optional<int> device{};
  /// Where GPU work is queued; by default the default stream.
  std::optional<Stream> stream{};

  /// Throws Error if a value is out of range or two contradict each other.
  void validate() const;
};

/// The blocks of a product of cones, in the order in which they lie in a vector. Operations pass over the
/// free and the zero elements, and write zeros there, except that project() keeps the free ones and
/// shift_inside() keeps both.
struct ConeBlocks {
  std::int64_t free = 0;
  std::int64_t zero = 0;
  std::int64_t nonnegative = 0;                  ///< Each is a cone of size 1.
  std::span<const std::int64_t> second_order{};  ///< Their sizes.
};

/// Of a square matrix in compressed sparse rows.
struct CsrPattern {
  std::span<const std::int64_t> offsets;
  std::span<const std::int32_t> columns;
};

namespace detail {

/// A parameter that takes any array of exactly T. If T is const, it is an input.
template <class T>
struct ArrayParameter : Operand<T> {
  template <class Array>
    requires(!std::same_as<std::remove_cvref_t<Array>, ArrayParameter> &&
             !std::same_as<std::remove_cvref_t<Array>, std::nullopt_t> &&
             !std::same_as<std::remove_cvref_t<Array>, std::optional<ArrayParameter>>)
  ArrayParameter(Array&& array) : Operand<T>(as_operand<T>(array)) {}
};

template <class T>
class ConeEngine;

}  // namespace detail

/// A product of second-order cones {(x0, x1) : x0 >= |x1|} that lie end to end in a vector, each head first.
///
/// Operands are contiguous arrays of exactly T: std::vector, std::span, Eigen vectors and the like on the
/// host, or DeviceSpan with the cuda back end. An output may be the same array as an input. A call whose
/// arrays and result are all on the device is only queued, and allocates nothing. A call that throws on bad
/// input has written nothing. Where an operation needs a point inside, its outputs for a cone that is not are
/// NaNs.
///
/// A Cones serves one thread at a time; separate ones are independent.
template <class T>
class Cones {
  static_assert(std::same_as<T, float> || std::same_as<T, double>, "warpsolve: cones hold float or double.");
  using In = detail::ArrayParameter<const T>;
  using Out = detail::ArrayParameter<T>;

 public:
  /// What barrier() can write in the same pass.
  struct BarrierOutputs {
    std::optional<Out> values{};  ///< One for each cone.
    std::optional<Out> gradient{};
  };

  /// Cones of these sizes, each 1 or more.
  explicit Cones(std::span<const std::int64_t> sizes, const ConeOptions& options = {});
  [[nodiscard]] static Cones uniform(std::int64_t count, std::int64_t size, const ConeOptions& options = {});
  [[nodiscard]] static Cones product(const ConeBlocks& blocks, const ConeOptions& options = {});
  Cones(Cones&&) noexcept;
  Cones& operator=(Cones&&) noexcept;
  ~Cones();

  BarrierValue barrier(In x, const BarrierOutputs& outputs = {});
  void barrier(In x, const BarrierOutputs& outputs, DeviceSpan<BarrierValue> result);
  /// totals[k] is the barrier at x + steps[k] d. One pass serves eight steps.
  void barrier_along(In x, In d, std::span<const double> steps, detail::ArrayParameter<double> totals);
  void gradient(In x, Out gradient);
  void hessian_product(In x, In v, Out product);
  void inverse_hessian_product(In x, In v, Out product);

  /// The largest a that keeps x + a d in the closed cones, or +infinity. A cone that x is not in allows 0;
  /// one that it is in, but where d is not finite, makes the result a NaN.
  [[nodiscard]] double max_step(In x, In d);
  void max_step(In x, In d, DeviceSpan<double> result);
  /// The least x0 - |x1| of any cone, or a NaN if x is not finite.
  [[nodiscard]] double margin(In x);
  void margin(In x, DeviceSpan<double> result);
  /// Adds to x the least multiple of the identity that gives it this positive margin, if it has less.
  void shift_inside(Out x, double margin = 1);
  /// Writes (1, 0, ..., 0) to each cone: an interior point, and the Jordan product's identity.
  void fill_identity(Out x);
  /// The nearest point of the closed cones.
  void project(In x, Out projection);

  /// The Nesterov-Todd scaling W of two interior points, and lambda = W z = inv(W) s. For each cone,
  /// `scaling` holds (eta, w1), where W W = eta^2 (2 w w' - diag(1, -1, ..., -1)) and w0^2 = 1 + |w1|^2.
  void nt_scaling(In s, In z, Out scaling, Out lambda);
  void scaling_product(In scaling, In v, Out product);
  void inverse_scaling_product(In scaling, In v, Out product);
  void squared_scaling_product(In scaling, In v, Out product);
  /// W W as a sparse block of a KKT matrix. Each cone of over five elements adds two rows after the vector's
  /// own, and W W is the Schur complement that eliminating them leaves. The arrays last as long as this
  /// object.
  [[nodiscard]] CsrPattern scaling_pattern();
  /// One for each of that pattern's entries. The first call allocates.
  void scaling_values(In scaling, Out values);

  /// x o y = (x'y, x0 y1 + y0 x1).
  void jordan_product(In x, In y, Out product);
  /// Solves x o quotient = y, for x inside.
  void jordan_divide(In x, In y, Out quotient);

  /// Of the non-negative elements and the second-order cones.
  [[nodiscard]] std::int64_t count() const;
  /// The sum of the blocks' sizes.
  [[nodiscard]] std::int64_t length() const;
  /// `cpu` or `cuda`.
  [[nodiscard]] Backend backend() const;
  [[nodiscard]] std::string device_name() const;

 private:
  explicit Cones(std::unique_ptr<detail::ConeEngine<T>> engine);
  [[nodiscard]] detail::ConeEngine<T>& engine() const;

  std::unique_ptr<detail::ConeEngine<T>> engine_;
};

}  // namespace warpsolve
