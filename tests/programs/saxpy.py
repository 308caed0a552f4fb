"""A PyOpenCL program as people write them. Its queue has no profiling."""

import numpy as np
import pyopencl as cl
import pyopencl.array

context = cl.Context([cl.get_platforms()[0].get_devices()[0]])
queue = cl.CommandQueue(context)
saxpy = cl.Program(context, """
    kernel void saxpy(global const float *x, global float *y)
    {
        y[get_global_id(0)] += 2 * x[get_global_id(0)];
    }""").build().saxpy
x = cl.array.to_device(queue, np.arange(1024, dtype=np.float32))
y = cl.array.to_device(queue, np.ones(1024, dtype=np.float32))
for _ in range(7):
    saxpy(queue, x.shape, None, x.data, y.data)
print(queue.properties, (y + x).get().sum())
