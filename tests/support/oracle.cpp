#include "tests/support/oracle.hpp"

#include <Eigen/QR>
#include <random>
#include <set>

namespace warpsolve::testing {
namespace {

using Triplets = std::vector<Eigen::Triplet<Number>>;

Number draw(std::mt19937& random, bool complex) {
  const auto part = [&] { return (static_cast<double>(random() % 4096) - 2047.5) / 2048; };
  const double real = part();
  return {real, complex ? part() : 0};
}

Sparse assemble(Eigen::Index rows, Eigen::Index cols, const Triplets& entries) {
  Sparse a(rows, cols);
  a.setFromTriplets(entries.begin(), entries.end());
  return a;
}

}  // namespace

Sparse matrix_of(const std::vector<std::vector<Number>>& rows) {
  Triplets entries;
  for (int i = 0; i < std::ssize(rows); ++i) {
    for (int j = 0; j < std::ssize(rows[i]); ++j) {
      if (rows[i][j] != 0.0) entries.emplace_back(i, j, rows[i][j]);
    }
  }
  return assemble(std::ssize(rows), std::ssize(rows.at(0)), entries);
}

Vector vector_of(const std::vector<Number>& elements) {
  return Eigen::Map<const Vector>(elements.data(), std::ssize(elements));
}

Vector random_vector(Eigen::Index size, bool complex, unsigned seed) {
  std::mt19937 random(seed);
  Vector vector(size);
  for (Number& element : vector) element = draw(random, complex);
  return vector;
}

Sparse random_rows(int rows, int cols, const std::function<int(int)>& length, bool complex, unsigned seed) {
  std::mt19937 random(seed);
  Triplets entries;
  for (int i = 0; i < rows; ++i) {
    std::set<int> columns;
    for (int top = cols - std::min(length(i), cols); top < cols; ++top) {
      if (!columns.insert(static_cast<int>(random() % (top + 1))).second) columns.insert(top);
    }
    for (const int j : columns) entries.emplace_back(i, j, draw(random, complex));
  }
  return assemble(rows, cols, entries);
}

Sparse random_diagonals(int rows, int cols, const std::vector<int>& offsets, bool complex, unsigned seed) {
  std::mt19937 random(seed);
  Triplets entries;
  for (int i = 0; i < rows; ++i) {
    for (const int offset : offsets) {
      const bool hole = random() % 16 == 0;
      if (i + offset >= 0 && i + offset < cols && !hole)
        entries.emplace_back(i, i + offset, draw(random, complex));
    }
  }
  return assemble(rows, cols, entries);
}

Sparse dominant_band(int size, bool hermitian, bool complex, unsigned seed) {
  Sparse a = random_diagonals(size, size, {-15, -1, 0, 1, 15}, complex, seed);
  if (hermitian) a = 0.5 * (a + Sparse(a.adjoint()));
  Sparse identity(size, size);
  identity.setIdentity();
  return a + 6 * identity;
}

Sparse diagonal_of(const std::vector<double>& entries) {
  Sparse a(std::ssize(entries), std::ssize(entries));
  for (int i = 0; i < a.rows(); ++i) a.insert(i, i) = entries[i];
  a.makeCompressed();
  return a;
}

Sparse inverse_of(const Sparse& a) {
  std::vector<std::vector<Number>> rows(a.rows());
  for (Eigen::Index j = 0; j < a.cols(); ++j) {
    const Vector column = least_squares(a, Vector::Unit(a.rows(), j));
    for (Eigen::Index i = 0; i < a.rows(); ++i) rows[i].push_back(column[i]);
  }
  return matrix_of(rows);
}

Sparse scaled(const Eigen::VectorXd& rows, const Sparse& a, const Eigen::VectorXd& columns) {
  Sparse result = a;
  for (int i = 0; i < a.rows(); ++i) {
    for (Sparse::InnerIterator entry(a, i); entry; ++entry)
      result.coeffRef(i, entry.col()) *= rows[i] * columns[entry.col()];
  }
  return result;
}

Eigen::VectorXd random_scales(Eigen::Index size, int most, unsigned seed) {
  std::mt19937 random(seed);
  Eigen::VectorXd scales(size);
  for (double& scale : scales) scale = std::ldexp(1.0, static_cast<int>(random() % (most + 1)));
  return scales;
}

namespace {
Vector nearest(const Eigen::MatrixXcd& a, const Vector& b) {
  return a.completeOrthogonalDecomposition().solve(b);
}
}  // namespace

Vector least_squares(const Sparse& a, const Vector& b, double damp, const Eigen::VectorXd& weights) {
  Eigen::MatrixXcd stacked = Eigen::MatrixXcd::Zero(a.rows() + a.cols(), a.cols());
  Vector target = Vector::Zero(stacked.rows());
  for (int i = 0; i < a.rows(); ++i) {
    const double root = weights.size() > 0 ? std::sqrt(weights[i]) : 1;
    for (Sparse::InnerIterator entry(a, i); entry; ++entry) stacked(i, entry.col()) = root * entry.value();
    target[i] = root * b[i];
  }
  for (int j = 0; j < a.cols(); ++j) stacked(a.rows() + j, j) = damp;
  return nearest(stacked, target);
}

Vector best_in_krylov_space(const Map& m, const Vector& v, int count, const Map& image,
                            const Vector& target) {
  std::vector<Vector> basis;
  for (Vector next = v; std::ssize(basis) < count; next = m(basis.back())) {
    const double length = next.norm();
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector& earlier : basis) next -= earlier.dot(next) * earlier;
    }
    if (next.norm() <= 1e-12 * length) break;
    basis.emplace_back(next.normalized());
  }
  Vector x = Vector::Zero(v.size());
  if (basis.empty()) return x;
  Eigen::MatrixXcd images(target.size(), std::ssize(basis));
  for (int k = 0; k < images.cols(); ++k) images.col(k) = image(basis[k]);
  const Vector factors = nearest(images, target);
  for (int k = 0; k < images.cols(); ++k) x += factors[k] * basis[k];
  return x;
}

Vector landweber(const Sparse& a, const Vector& b, double step, double momentum, int iterations) {
  Vector x = Vector::Zero(a.cols());
  Vector v = x;
  for (int k = 0; k < iterations; ++k) {
    const Vector residual = b - a * v;
    const Vector gradient = a.adjoint() * residual;
    const Vector next = v + step * gradient;
    v = next + momentum * (next - x);
    x = next;
  }
  return x;
}

double spectral_norm(const Sparse& a, int iterations) {
  Vector v = random_vector(a.cols(), true, 99).normalized();
  for (int k = 0; k < iterations; ++k) {
    const Vector image = a * v;
    v = a.adjoint() * image;
    v.normalize();
  }
  return Vector(a * v).norm();
}

double relative_error(const Vector& found, const Vector& right) {
  if (!found.allFinite()) return std::numeric_limits<double>::infinity();
  const double size = right.stableNorm();
  return Vector(found - right).stableNorm() / (size > 0 ? size : 1);
}

}  // namespace warpsolve::testing
