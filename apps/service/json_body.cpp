#include "apps/service/json_body.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/table.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

using detail::refuse;
using inputs::VectorFiles;

/// Which columns a list may hold, row after row.
enum class Stacking : std::uint8_t { none, like_b, like_x, any_like_x };

struct Key {
  std::string_view name;
  std::optional<detail::FileReader> VectorFiles::* file;
  Stacking stacking = Stacking::none;
  std::optional<double> null_means{};
};

constexpr double open_bound = std::numeric_limits<double>::infinity();
constexpr std::array keys{Key{"b", &VectorFiles::rhs, Stacking::like_b},
                          Key{"x0", &VectorFiles::start, Stacking::like_x},
                          Key{"prior", &VectorFiles::prior, Stacking::like_x},
                          Key{"weights", &VectorFiles::weights, Stacking::like_b},
                          Key{"lower", &VectorFiles::lower, Stacking::none, -open_bound},
                          Key{"upper", &VectorFiles::upper, Stacking::none, open_bound},
                          Key{"cones", &VectorFiles::cones},
                          Key{"subsets", &VectorFiles::subsets},
                          Key{"near_null", &VectorFiles::near_null, Stacking::any_like_x}};
constexpr std::string_view on_several =
    R"(. JSON takes one right-hand side, unless "columns" says how many lie in b, row after row)";

/// Takes the parser's events, as a tree would cost some 80 bytes for each '[' of a body.
class Collector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  VectorFiles finish(std::int64_t rows, std::int64_t cols) {
    if (!tables_.contains(keys.data())) refuse(R"(the body lacks "b")");
    const std::int64_t columns = columns_.value_or(1);
    VectorFiles files;
    for (auto& [key, table] : tables_) {
      detail::FileHeader& header = table.header;
      const std::int64_t length = key->stacking == Stacking::like_b ? rows : cols;
      const std::int64_t found = length > 0 && header.rows % length == 0 ? header.rows / length : 0;
      if (key == keys.data() && columns > 1 && found != columns)
        refuse("b has {} entries, but {} columns of {} rows are declared", header.rows, columns, rows);
      if (found > 1 &&
          (key->stacking == Stacking::any_like_x || (key->stacking != Stacking::none && found == columns))) {
        header.rows = length;
        header.cols = found;
      }
      (files.*key->file)
          .emplace(std::string(key->name), std::move(table),
                   key->null_means ? detail::Role::bounds : detail::Role::vectors);
    }
    return files;
  }

  bool start_object(std::size_t /*size*/) override {
    if (place_ != Place::outside) refuse_value();
    place_ = Place::object;
    return true;
  }
  bool end_object() override { return true; }

  bool key(std::string& name) override {
    if (name == "columns") {
      if (columns_) refuse("the body has columns twice");
      place_ = Place::count;
      return true;
    }
    key_ = std::ranges::find(keys, name, &Key::name);
    if (key_ == keys.end()) {
      refuse(
          "the body has the key {}, but takes only b, columns, x0, prior, weights, lower, upper, cones, "
          "subsets and near_null: "
          "options go in the URL",
          detail::excerpt(name));
    }
    if (tables_.contains(key_)) refuse("the body has {} twice", name);
    table_ = {.header = {.cols = 1, .format = detail::Format::array, .by_rows = true}, .parts = {}};
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ != Place::object && place_ != Place::vector) refuse_value();
    place_ = place_ == Place::object ? Place::vector : Place::pair;
    if (place_ == Place::pair && !is_complex()) make_complex();
    return true;
  }

  bool end_array() override {
    detail::FileHeader& header = table_.header;
    if (place_ == Place::pair) {
      if (std::ssize(table_.parts) != 2 * (header.rows + 1)) refuse_value();
      ++header.rows;
      place_ = Place::vector;
      return true;
    }
    header.entries = header.rows;
    tables_.emplace(key_, std::move(table_));
    place_ = Place::object;
    return true;
  }

  bool number_integer(std::int64_t value) override { return add(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) override { return add(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool null() override {
    if (place_ != Place::vector || !key_->null_means) refuse_value();
    return add(*key_->null_means);
  }
  bool boolean(bool /*value*/) override { refuse_value(); }
  bool string(std::string& /*value*/) override { refuse_value(); }
  bool binary(binary_t& /*value*/) override { refuse_value(); }

  bool parse_error(std::size_t position, const std::string& token,
                   const nlohmann::json::exception& /*error*/) override {
    constexpr std::size_t shown = 20;
    refuse("the body is not JSON with finite numbers: see byte {}, after {}", position,
           detail::excerpt(std::string_view(token).substr(token.size() - std::min(token.size(), shown))));
  }

 private:
  enum class Place : std::uint8_t { outside, object, count, vector, pair };

  [[nodiscard]] bool is_complex() const { return table_.header.field == detail::Field::complex; }

  void make_complex() {
    table_.header.field = detail::Field::complex;
    for (const double real : std::exchange(table_.parts, {}))
      table_.parts.insert(table_.parts.end(), {real, 0});
  }

  bool add(double value) {
    if (place_ == Place::count && value >= 1 && value <= max_dimension && value == std::floor(value)) {
      columns_ = static_cast<std::int64_t>(value);
      place_ = Place::object;
      return true;
    }
    if (place_ != Place::vector && place_ != Place::pair) refuse_value();
    table_.parts.push_back(value);
    if (place_ == Place::pair) return true;
    if (is_complex()) table_.parts.push_back(0);
    ++table_.header.rows;
    return true;
  }

  [[noreturn]] void refuse_value() const {
    if (place_ == Place::outside) refuse(R"(a JSON body is an object, like {{"b": [1, 2]}})");
    if (place_ == Place::count) refuse("columns must be a whole number from 1 to {}", max_dimension);
    if (place_ == Place::object) refuse("{} must be a list", key_->name);
    refuse("{}[{}] is neither a number nor a pair [re, im]{}", key_->name, table_.header.rows,
           place_ == Place::pair && key_->name == "b" ? on_several : "");
  }

  std::map<const Key*, detail::Table> tables_;
  std::optional<std::int64_t> columns_;
  Place place_ = Place::outside;
  const Key* key_ = nullptr;
  detail::Table table_;
};

}  // namespace

VectorFiles read_json_body(std::string_view text, std::int64_t rows, std::int64_t cols) {
  // The parser would take it for the end.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
    refuse("the body is not JSON: byte {} is zero", zero + 1);
  Collector collector;
  nlohmann::json::sax_parse(text, &collector);
  return collector.finish(rows, cols);
}

}  // namespace warpsolve::service
