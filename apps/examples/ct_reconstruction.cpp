// Reconstructs a phantom from noisy X-ray projections twice: by plain least squares, which fits the noise
// too, and with x >= 0 and a stop at the noise's norm (the discrepancy principle).
//
//   ct_reconstruction picture.pgm
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>
#include <warpsolve/warpsolve.hpp>

namespace {

using Vector = std::vector<float>;

constexpr int side = 128;
constexpr int angles = 180;
constexpr float relative_noise = 0.01F;

/// In the square [-1, 1]^2. Densities add where ellipses overlap.
struct Ellipse {
  float x, y, width, height, degrees, density;

  [[nodiscard]] bool covers(float px, float py) const {
    const float angle = degrees * std::numbers::pi_v<float> / 180;
    const float along = (px - x) * std::cos(angle) + (py - y) * std::sin(angle);
    const float across = (py - y) * std::cos(angle) - (px - x) * std::sin(angle);
    return std::hypot(along / width, across / height) <= 1;
  }
};

Vector phantom() {
  constexpr std::array<Ellipse, 8> head{{{0, 0, 0.72F, 0.9F, 0, 1},
                                         {0, 0, 0.65F, 0.83F, 0, -0.625F},
                                         {-0.24F, -0.05F, 0.13F, 0.36F, -16, -0.375F},
                                         {0.24F, -0.05F, 0.1F, 0.3F, 16, -0.375F},
                                         {0, -0.55F, 0.22F, 0.14F, 0, 0.25F},
                                         {-0.2F, 0.55F, 0.07F, 0.07F, 0, 0.375F},
                                         {0.02F, 0.58F, 0.05F, 0.05F, 0, 0.375F},
                                         {0.2F, 0.55F, 0.03F, 0.03F, 0, 0.375F}}};
  const auto centre = [](int pixel) { return static_cast<float>(2 * pixel + 1 - side) / side; };
  Vector image(side * side);
  for (int k = 0; k < side * side; ++k) {
    for (const Ellipse& part : head)
      image[k] += part.covers(centre(k % side), centre(k / side)) ? part.density : 0;
  }
  return image;
}

/// Joseph's method, with a row for each parallel ray. A ray crosses the image's rows, or its columns if it is
/// nearer the horizontal, and at each crossing it takes a share of the two nearest pixels.
warpsolve::CsrMatrix<float> projection_matrix() {
  constexpr float centre = (side - 1) / 2.0F;
  std::vector<int> rays;
  std::vector<int> pixels;
  Vector lengths;
  for (int ray = 0; ray < angles * side; ++ray) {
    const int view = ray / side;
    const float angle = std::numbers::pi_v<float> * (static_cast<float>(view) + 0.5F) / angles;
    const bool crosses_rows = std::abs(std::cos(angle)) >= std::abs(std::sin(angle));
    const float major = crosses_rows ? std::cos(angle) : std::sin(angle);
    const float minor = crosses_rows ? std::sin(angle) : std::cos(angle);
    const float offset = static_cast<float>(ray % side) - centre;
    for (int line = 0; line < side; ++line) {
      const float crossing = (offset - (static_cast<float>(line) - centre) * minor) / major + centre;
      const int first = static_cast<int>(std::floor(crossing));
      for (int at = std::max(first, 0); at < std::min(first + 2, side); ++at) {
        rays.push_back(ray);
        pixels.push_back(crosses_rows ? line * side + at : at * side + line);
        lengths.push_back((1 - std::abs(crossing - static_cast<float>(at))) / std::abs(major));
      }
    }
  }
  return warpsolve::HostAssembler().from_triplets(angles * side, side * side, rays, pixels, lengths);
}

double norm(const Vector& v) { return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0)); }

/// Returns the norm of what it added.
double add_noise(Vector& b) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, relative_noise * norm(b) / std::sqrt(b.size()));
  Vector noise(b.size());
  for (std::size_t i = 0; i < b.size(); ++i) b[i] += noise[i] = normal(random);
  return norm(noise);
}

void print(const char* name, const warpsolve::Summary& summary, const Vector& x, Vector truth) {
  const double size = norm(truth);
  std::ranges::transform(truth, x, truth.begin(), std::minus{});
  std::printf("%-14s %-10s %-16s %5d iterations  error %5.1f%%  least pixel %.2g\n", name,
              std::string(to_string(summary.method)).c_str(), std::string(to_string(summary.status)).c_str(),
              static_cast<int>(summary.iterations), 100 * norm(truth) / size, std::ranges::min(x));
}

/// Side by side, with 0 black and 1 white.
void write_picture(const char* path, const std::vector<Vector>& images) {
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << side * images.size() << ' ' << side << "\n255\n";
  for (int row = 0; row < side; ++row) {
    for (const Vector& image : images) {
      for (int k = row * side; k < (row + 1) * side; ++k) {
        file.put(static_cast<char>(std::lround(255 * std::clamp(image[k], 0.0F, 1.0F))));
      }
    }
  }
  if (!file.flush()) throw std::runtime_error(std::string("cannot write ") + path);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: ct_reconstruction picture.pgm\n", stderr);
    return 2;
  }
  warpsolve::Solver projector(projection_matrix());
  const Vector truth = phantom();
  Vector b(projector.rows());
  projector.multiply(truth, b);
  const double noise = add_noise(b);

  Vector plain(truth.size());
  const warpsolve::Summary fitted =
      projector.solve(b, plain, {.method = warpsolve::Method::lsqr, .iterations = 200});
  print("unregularised", fitted, plain, truth);

  Vector positive(truth.size());
  const warpsolve::Summary stopped = projector.solve(b, positive, {.lower = 0.0, .noise = noise});
  print("regularised", stopped, positive, truth);

  write_picture(argv[1], {truth, plain, positive});
  return fitted.has_answer() && stopped.has_answer() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
