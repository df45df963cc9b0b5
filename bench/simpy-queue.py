"""The H2/M/c queue in SimPy. Takes its settings as JSON, and prints its CPU time and mean response time."""

import json
import random
import sys
import time

import simpy


def response_time(instances, rate, serviceRate, requests, seed):
    draw = random.Random(seed)
    env = simpy.Environment()
    servers = simpy.Resource(env, instances)
    finished = env.event()
    done, seconds = 0, 0.0

    def request():
        nonlocal done, seconds
        born = env.now
        with servers.request() as turn:
            yield turn
            yield env.timeout(draw.expovariate(serviceRate))
        done += 1
        seconds += env.now - born
        if done == requests:
            finished.succeed()

    def source():
        while True:
            yield env.timeout(draw.expovariate(rate * (0.4 if draw.random() < 0.2 else 1.6)))
            env.process(request())

    env.process(source())
    env.run(finished)
    return seconds / done


start = time.process_time()
mean = response_time(**json.loads(sys.argv[1]))
print(json.dumps({"cpuSeconds": time.process_time() - start, "responseTime": mean}))
