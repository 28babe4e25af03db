#include "apps/service/json_body.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/table.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

using detail::refuse;
using inputs::VectorFiles;

struct Key {
  std::string_view name;
  std::optional<detail::FileReader> VectorFiles::* file;
  std::optional<double> null_means{};
};

constexpr double open_bound = std::numeric_limits<double>::infinity();
constexpr std::array keys{Key{"b", &VectorFiles::rhs},
                          Key{"x0", &VectorFiles::start},
                          Key{"weights", &VectorFiles::weights},
                          Key{"lower", &VectorFiles::lower, -open_bound},
                          Key{"upper", &VectorFiles::upper, open_bound},
                          Key{"cones", &VectorFiles::cones},
                          Key{"near_null", &VectorFiles::near_null}};

/// Takes the parser's events, as a tree would cost some 80 bytes for each '[' of a body.
class Collector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Collector(std::int64_t rows) : rows_(rows) {}

  VectorFiles finish() {
    if (!files_.rhs) refuse(R"(the body lacks "b")");
    return std::move(files_);
  }

  bool start_object(std::size_t /*size*/) override {
    if (place_ != Place::outside) refuse_value();
    place_ = Place::object;
    return true;
  }
  bool end_object() override { return true; }

  bool key(std::string& name) override {
    key_ = std::ranges::find(keys, name, &Key::name);
    if (key_ == keys.end()) {
      refuse(
          "the body has the key {}, but takes only b, x0, weights, lower, upper, cones and near_null: "
          "options go in the URL",
          detail::excerpt(name));
    }
    if (files_.*key_->file) refuse("the body has {} twice", name);
    table_ = {.header = {.cols = 1, .format = detail::Format::array, .by_rows = true}, .parts = {}};
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ == Place::outside || place_ == Place::pair) refuse_value();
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
    if (key_->file == &VectorFiles::near_null && header.rows > rows_ && rows_ > 0 && header.rows % rows_ == 0)
      header.cols = std::exchange(header.rows, rows_) / rows_;
    (files_.*key_->file)
        .emplace(std::string(key_->name), std::move(table_),
                 key_->null_means ? detail::Role::bounds : detail::Role::vectors);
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
  enum class Place : std::uint8_t { outside, object, vector, pair };

  [[nodiscard]] bool is_complex() const { return table_.header.field == detail::Field::complex; }

  void make_complex() {
    table_.header.field = detail::Field::complex;
    for (const double real : std::exchange(table_.parts, {}))
      table_.parts.insert(table_.parts.end(), {real, 0});
  }

  bool add(double value) {
    if (place_ != Place::vector && place_ != Place::pair) refuse_value();
    table_.parts.push_back(value);
    if (place_ == Place::pair) return true;
    if (is_complex()) table_.parts.push_back(0);
    ++table_.header.rows;
    return true;
  }

  [[noreturn]] void refuse_value() const {
    if (place_ == Place::outside) refuse(R"(a JSON body is an object, like {{"b": [1, 2]}})");
    if (place_ == Place::object) refuse("{} must be a list", key_->name);
    refuse("{}[{}] is neither a number nor a pair [re, im]{}", key_->name, table_.header.rows,
           place_ == Place::pair && key_->name == "b"
               ? ". JSON takes one right-hand side: send several as a file"
               : "");
  }

  std::int64_t rows_;
  VectorFiles files_;
  Place place_ = Place::outside;
  const Key* key_ = nullptr;
  detail::Table table_;
};

}  // namespace

VectorFiles read_json_body(std::string_view text, std::int64_t rows) {
  // The parser would take it for the end.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos)
    refuse("the body is not JSON: byte {} is zero", zero + 1);
  Collector collector(rows);
  nlohmann::json::sax_parse(text, &collector);
  return collector.finish();
}

}  // namespace warpsolve::service
