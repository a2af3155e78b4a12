// A program with a context, a queue and buffers of its own.
#include <dlfcn.h>

#include "api/select_device.hpp"
#include "api/support.hpp"
#include "opencl/loader.hpp"
#include "pixweld/opencl.hpp"
#include "runtime/opencl_device.hpp"

namespace pixweld::test {
namespace {

template <typename Function>
Function* opencl_entry(const char* name) {
  void* const known = dlsym(RTLD_DEFAULT, name);
  return reinterpret_cast<Function*>(
      known != nullptr ? known : dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name));
}

/// The parameter says whether the queue is out of order.
class OwnContext : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    device = runtime::description_of(api::select_device(""));
    if (device == nullptr) GTEST_SKIP() << "no OpenCL device";
    if (GetParam() && !device->has_out_of_order_queues) GTEST_SKIP() << "no out-of-order queues";
    context = std::make_unique<opencl::Context>(*device);
    queue = std::make_unique<opencl::Queue>(GetParam() ? opencl::Queue::out_of_order(*context)
                                                       : opencl::Queue(*context));
  }

  void fill(const opencl::Buffer& buffer, const Floats& values) const {
    queue->write(buffer, 0, std::as_bytes(std::span(values)));
  }
  [[nodiscard]] opencl::Event fetch(const opencl::Buffer& buffer, Floats& values) const {
    return queue->read(buffer, 0, std::as_writable_bytes(std::span(values)));
  }

  // NOLINTBEGIN(readability-identifier-naming)
  const opencl::Description* device = nullptr;
  std::unique_ptr<opencl::Context> context;
  std::unique_ptr<opencl::Queue> queue;
  // NOLINTEND(readability-identifier-naming)
};

TEST_P(OwnContext, WorkFollowsTheQueueAndTheQueueFollowsWrite) {
  if (device->checks_bounds) GTEST_SKIP() << "a simulator runs commands on the thread that waits";
  const Floats stale{0, 0, 0, 0};
  const Floats fresh{1, 2, 3, 4};
  const auto input = opencl::Buffer::allocate(*context, 16);
  const auto output = opencl::Buffer::allocate(*context, 16);
  const OpenClQueue own(queue->get());
  const Pipeline twice = compile([](const Tensor& x) { return x * 2; }, {.device = own.device()});
  // A call that compiles also waits.
  own.write(twice(vector_of(stale)), input.get());
  queue->finish();

  // Nothing that depends on the fresh values can run until this gate opens.
  const opencl::Event gate(
      opencl_entry<decltype(clCreateUserEvent)>("clCreateUserEvent")(context->get(), nullptr));
  cl_event closed = gate.get();
  ASSERT_EQ(opencl::functions().clEnqueueWriteBuffer(queue->get(), input.get(), CL_FALSE, 0, 16,
                                                     fresh.data(), 1, &closed, nullptr),
            CL_SUCCESS);
  const std::int64_t copied = stats().bytes_copied;
  own.write(twice(own.borrow(input.get(), {4}, DType::kFloat32)), output.get());
  EXPECT_EQ(stats().bytes_copied, copied);
  fill(input, stale);
  Floats result(4);
  const opencl::Event read = fetch(output, result);
  queue->flush();
  EXPECT_FALSE(read.is_over());

  opencl_entry<decltype(clSetUserEventStatus)>("clSetUserEventStatus")(closed, CL_COMPLETE);
  queue->finish();
  EXPECT_EQ(result, (Floats{2, 4, 6, 8}));
}

TEST_P(OwnContext, TensorsCrossBetweenContexts) {
  const OpenClQueue own(queue->get());
  EXPECT_EQ(OpenClQueue(queue->get()).device(), own.device());
  Tensor borrowed;
  {
    const auto buffer = opencl::Buffer::allocate(*context, 16);
    const Tensor elsewhere = vector_of({0, 1, 2, 3}) + 1;
    elsewhere.eval();
    own.write(elsewhere, buffer.get());
    borrowed = own.borrow(buffer.get(), {3}, DType::kFloat32);
  }
  EXPECT_EQ(borrowed.values<float>(), (Floats{1, 2, 3}));
}

TEST_P(OwnContext, ABorrowedBufferIsNeverGivenAway) {
  const OpenClQueue own(queue->get());
  const Floats ones(1 << 16, 1);
  const auto buffer = opencl::Buffer::allocate(*context, ones.size() * sizeof(float));
  fill(buffer, ones);
  Tensor borrowed = own.borrow(buffer.get(), {std::ssize(ones)}, DType::kFloat32);
  EXPECT_EQ(*reinterpret_cast<const float*>(host_bytes(borrowed).get()), 1);
  EXPECT_FALSE(detail::take_memory(borrowed).has_value());
}

TEST_P(OwnContext, WhatDoesNotSuitIsRefused) {
  const OpenClQueue own(queue->get());
  const auto small = opencl::Buffer::allocate(*context, 8);
  const opencl::Context other(*device);
  const auto foreign = opencl::Buffer::allocate(other, 16);
  EXPECT_THROW(OpenClQueue(nullptr), InputError);
  for (cl_mem buffer : {small.get(), foreign.get(), cl_mem{}}) {
    EXPECT_THROW(static_cast<void>(own.borrow(buffer, {4}, DType::kFloat32)), InputError);
    EXPECT_THROW(own.write(vector_of({1, 2, 3, 4}), buffer), InputError);
  }
}

INSTANTIATE_TEST_SUITE_P(InOrderOrNot, OwnContext, testing::Bool());

}  // namespace
}  // namespace pixweld::test
