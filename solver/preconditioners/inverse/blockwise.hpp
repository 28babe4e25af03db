// Operators that are made of others. They only queue work, so a graph can capture them if it can their parts.
#pragma once

#include <memory>
#include <optional>

#include "kernels/core/iteration.hpp"
#include "kernels/core/operator.hpp"
#include "solver/preconditioners/inverse/common.hpp"

namespace warpsolve::detail::inverse {

/// Adds prolongator inner restrictor r to z.
template <class Wide>
struct Correction {
  SharedCsr<Wide> restrictor;
  std::shared_ptr<Operator> inner;  ///< Null for the identity.
  SharedCsr<Wide> prolongator;
  /// If there is one, this times the z so far comes out of the restricted r: that makes the whole triangular.
  SharedCsr<Wide> coupling{};
};

/// z = direct r, and then a correction.
template <class ContextType, class Wide>
class Blockwise final : public Operator {
 public:
  /// `direct` may be null.
  Blockwise(ContextType& context, SharedCsr<Wide> direct, Correction<Wide> correction, double seconds)
      : restrictor_(context, std::move(correction.restrictor)),
        prolongator_(context, std::move(correction.prolongator)),
        inner_(std::move(correction.inner)),
        restricted_(context.allocator().template zeroed<Wide>(restrictor_.csr->rows)),
        solved_(context.allocator().template zeroed<Wide>(restrictor_.csr->rows)) {
    if (direct) direct_.emplace(context, std::move(direct));
    if (correction.coupling) coupling_.emplace(context, std::move(correction.coupling));
    facts_.rows = facts_.cols = prolongator_.csr->rows;
    facts_.has_adjoint = false;
    facts_.capturable = !inner_ || inner_->facts().capturable;
    facts_.seconds_per_sweep = seconds + (inner_ ? inner_->facts().seconds_per_sweep : 0);
  }

  void multiply(Direction /*direction*/, std::span<const Multiply<void>> products, Stream stream) override {
    for (const auto& [done, r, z] : typed<Wide>(products)) {
      if (direct_) add_product(*direct_, r, 0, 1, z, stream);
      add_product(restrictor_, r, 0, 1, restricted_.data(), stream);
      if (coupling_) add_product(*coupling_, z, 1, -1, restricted_.data(), stream);
      const Multiply<void> inner{done, restricted_.data(), solved_.data()};
      if (inner_) inner_->multiply(Direction::forward, {&inner, 1}, stream);
      add_product(prolongator_, (inner_ ? solved_ : restricted_).data(), direct_ ? 1 : 0, 1, z, stream);
    }
  }

  /// out = kept out + sign matrix in
  static void add_product(const Rows<ContextType, Wide>& matrix, const Wide* in, double kept, double sign,
                          Wide* out, Stream stream) {
    matrix.loop.on(stream).template reduce<Wide>(
        [in, a = matrix.csr->pointers()] WARPSOLVE_IN_CONTEXT(int, int k) {
          return times(a.values[k], in[a.columns[k]]);
        },
        [=] WARPSOLVE_IN_CONTEXT(int i, Wide sum) { out[i] = (kept != 0 ? out[i] : Wide{}) + sign * sum; });
  }

 private:
  std::optional<Rows<ContextType, Wide>> direct_;
  Rows<ContextType, Wide> restrictor_;
  Rows<ContextType, Wide> prolongator_;
  std::optional<Rows<ContextType, Wide>> coupling_;
  std::shared_ptr<Operator> inner_;
  Buffer<Wide> restricted_;
  Buffer<Wide> solved_;
};

/// An operator in double precision, on vectors of T.
template <class ContextType, class T>
class Narrowed final : public Operator {
 public:
  using Wide = WideOf<T>;

  Narrowed(ContextType& context, std::shared_ptr<Operator> inner)
      : inner_(std::move(inner)),
        loop_(context, {nullptr, static_cast<int>(inner_->facts().rows), 0}),
        in_(context.allocator().template zeroed<Wide>(inner_->facts().rows)),
        out_(context.allocator().template zeroed<Wide>(inner_->facts().rows)) {
    facts_ = inner_->facts();
  }

  void multiply(Direction /*direction*/, std::span<const Multiply<void>> products, Stream stream) override {
    for (const Multiply<T>& product : typed<T>(products)) {
      loop_.on(stream).for_each_row(multigrid::Convert<Wide, T>{product.in, in_.data()});
      const Multiply<void> inner{product.done, in_.data(), out_.data()};
      inner_->multiply(Direction::forward, {&inner, 1}, stream);
      loop_.on(stream).for_each_row(multigrid::Convert<T, Wide>{out_.data(), product.out});
    }
  }

 private:
  std::shared_ptr<Operator> inner_;
  RowLoop<ContextType> loop_;
  Buffer<Wide> in_;
  Buffer<Wide> out_;
};

template <class T, class ContextType>
std::shared_ptr<Operator> narrowed(ContextType& context, std::shared_ptr<Operator> wide) {
  if constexpr (!std::is_same_v<T, WideOf<T>>) {
    if (wide) return std::make_shared<Narrowed<ContextType, T>>(context, std::move(wide));
  }
  return wide;
}

}  // namespace warpsolve::detail::inverse
