#include "io/file_header.hpp"

#include <array>

namespace warpsolve::detail {
namespace {

// In the order of the enumerators.
constexpr std::array kinds{"mtx", "txt", "npy", "npz"};
constexpr std::array formats{"coordinate", "array", "csr", "csc", "coo", "bsr", "dia"};
constexpr std::array fields{"real", "complex", "integer", "pattern"};
constexpr std::array symmetries{"general", "symmetric", "skew-symmetric", "hermitian"};

}  // namespace

std::string_view to_string(FileKind kind) { return kinds.at(static_cast<std::size_t>(kind)); }
std::string_view to_string(Format format) { return formats.at(static_cast<std::size_t>(format)); }
std::string_view to_string(Field field) { return fields.at(static_cast<std::size_t>(field)); }
std::string_view to_string(Symmetry symmetry) { return symmetries.at(static_cast<std::size_t>(symmetry)); }

}  // namespace warpsolve::detail
