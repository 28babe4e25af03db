#include "apps/inputs/settings.hpp"

#include <algorithm>

namespace warpsolve::inputs {

void Settings::set(const detail::Option& option, std::string_view text) {
  option.set(text, *this);
  if (option.name == "precision") precision_was_given = true;
}

ScalarType Settings::scalar_for(std::initializer_list<const detail::FileHeader*> files) const {
  const bool complex =
      std::ranges::any_of(files, [](auto* file) { return file->field == detail::Field::complex; });
  const bool single = std::ranges::all_of(files, &detail::FileHeader::single_precision);
  return scalar_type(complex, precision_was_given ? single_precision : single);
}

const detail::Option& setup_option(std::string_view name) {
  return *std::ranges::find(detail::setup_options(), name, &detail::Option::name);
}

}  // namespace warpsolve::inputs
