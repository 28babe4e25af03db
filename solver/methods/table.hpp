// Every method, with what the rest of the solver may know of it. A row named NAME stands for the file
// NAME.hpp beside this one, which the build compiles for each back end and scalar type.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <warpsolve/options.hpp>

namespace warpsolve::detail {

enum class Shape : std::uint8_t {
  any,  ///< It minimises |A x - b|, takes weights and damping, and needs the adjoint.
  square,
  hermitian,  ///< Its preconditioner must be definite.
};

/// What the matrix behind a method's ConditionEstimate stands for.
enum class Spectrum : std::uint8_t {
  unknown,
  sampled,  ///< Of the matrix, but from a few directions, so it may be far too low.
  of_matrix,
  of_square_root,
};

/// How many iterations without a gain `automatic` allows a method before it tries another.
enum class Patience : std::uint8_t {
  endless,
  mesh_width,  ///< Its plateaus last about as long as it takes to cross a mesh.
  dimension,   ///< It always arrives on a matrix that suits it, and the next method would be far slower.
};

struct MethodTraits {
  Method method;
  std::string_view name;
  Shape shape = Shape::any;
  /// Otherwise it takes gradient steps, which allow a proximal map.
  bool krylov = true;
  Spectrum spectrum = Spectrum::of_matrix;
  Patience patience = Patience::endless;
  /// A breakdown, or a residual that has grown, shows that the matrix does not suit it, so no restart helps.
  bool breakdown_is_final = false;
  /// It takes its steps from the sums of the rows and columns, a subset of the rows at a time.
  bool by_subsets = false;
  std::string_view why_it_fails = "its products are too inexact for it to go on";

  [[nodiscard]] constexpr bool is_square() const { return shape != Shape::any; }
};

inline constexpr std::array method_table{
    MethodTraits{
        .method = Method::landweber, .name = "landweber", .krylov = false, .spectrum = Spectrum::unknown},
    MethodTraits{.method = Method::lsqr, .name = "lsqr"},
    MethodTraits{.method = Method::lsmr, .name = "lsmr"},
    MethodTraits{.method = Method::cgls, .name = "cgls"},
    MethodTraits{.method = Method::cg,
                 .name = "cg",
                 .shape = Shape::hermitian,
                 .spectrum = Spectrum::of_square_root,
                 .patience = Patience::dimension,
                 .breakdown_is_final = true,
                 .why_it_fails = "the matrix is indefinite, or singular in this precision"},
    MethodTraits{.method = Method::bicgstab,
                 .name = "bicgstab",
                 .shape = Shape::square,
                 .spectrum = Spectrum::sampled,
                 .patience = Patience::mesh_width,
                 .why_it_fails = "it can on any matrix"},
    MethodTraits{.method = Method::gmres,
                 .name = "gmres",
                 .shape = Shape::square,
                 .spectrum = Spectrum::sampled,
                 .patience = Patience::mesh_width,
                 .why_it_fails = "the matrix is singular in this precision, or the restart is too short for "
                                 "it"},
    MethodTraits{.method = Method::minres,
                 .name = "minres",
                 .shape = Shape::hermitian,
                 .patience = Patience::dimension,
                 .breakdown_is_final = true,
                 .why_it_fails = "the system is inconsistent in this precision, and x is as near a "
                                 "least-squares solution as it can come"},
    MethodTraits{.method = Method::sirt,
                 .name = "sirt",
                 .krylov = false,
                 .spectrum = Spectrum::unknown,
                 .by_subsets = true},
    MethodTraits{.method = Method::mlem,
                 .name = "mlem",
                 .krylov = false,
                 .spectrum = Spectrum::unknown,
                 .by_subsets = true},
};

/// `automatic` has the traits of a least-squares method, which rule nothing out.
inline constexpr MethodTraits automatic_traits{.method = Method::automatic, .name = "auto"};

constexpr const MethodTraits& traits_of(Method method) {
  for (const MethodTraits& traits : method_table) {
    if (traits.method == method) return traits;
  }
  return automatic_traits;
}

}  // namespace warpsolve::detail
