// The whole programs of README.md on goroutines.
package main

import (
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Each runs once, and returns nanoseconds for an operation.
var programs = map[string]func() float64{
	"tree":      func() float64 { return timed(1_111_110, func() { check(tree(6) == 1_000_000) }) },
	"permits":   func() float64 { return timed(1_000_000, permits) },
	"queue":     func() float64 { return timed(1_000_000, queue) },
	"burst":     func() float64 { return timed(100_000, func() { heldAtAGate()() }) },
	"echo":      echo,
	"timers":    func() float64 { return timed(1_000_000, timers) },
	"cold":      cold,
	"pipeline":  func() float64 { return timed(1_000_000, pipeline) },
	"deadlines": func() float64 { return timed(1_000_000, deadlines) },
	"barrier":   func() float64 { return timed(200_000, barrier) },
}

func measureProgram(program func() float64) float64 {
	program()
	times := []float64{program(), program(), program()}
	slices.Sort(times)
	return times[1]
}

func timed(operations int, work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start)) / float64(operations)
}

func spawnAll(threads int, body func(index int)) *sync.WaitGroup {
	all := new(sync.WaitGroup)
	for index := range threads {
		all.Go(func() { body(index) })
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tree(depth int) (sum int) {
	if depth == 0 {
		return 1
	}
	results := make(chan int, 10)
	for range 10 {
		go func() { results <- tree(depth - 1) }()
	}
	for range 10 {
		sum += <-results
	}
	return sum
}

func permits() {
	taken := make(chan struct{}, 10)
	spawnAll(10_000, func(int) {
		for range 100 {
			taken <- struct{}{}
			runtime.Gosched()
			<-taken
		}
	}).Wait()
}

func queue() {
	items := make(chan int, 64)
	spawnAll(200, func(index int) {
		for item := range 10_000 {
			if index%2 == 0 {
				items <- item
			} else {
				<-items
			}
		}
	}).Wait()
}

// Returns what opens the gate and joins them.
func heldAtAGate() func() {
	var arrived sync.WaitGroup
	arrived.Add(100_000)
	gate := make(chan struct{})
	all := spawnAll(100_000, func(int) {
		arrived.Done()
		<-gate
	})
	arrived.Wait()
	return func() {
		close(gate)
		all.Wait()
	}
}

func cold() float64 {
	open := heldAtAGate()
	time.Sleep(3 * time.Second)
	return timed(100_000, open)
}

func echo() float64 {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var ends []net.Conn
	for range 400 {
		ends = append(ends, must(net.Dial("tcp", listener.Addr().String())), must(listener.Accept()))
	}
	talk := func(index int) {
		defer ends[index].Close()
		message := make([]byte, 64)
		for step := range 500 {
			if step%2 == index%2 {
				must(ends[index].Write(message))
			} else {
				must(io.ReadFull(ends[index], message))
			}
		}
	}
	return timed(100_000, func() { spawnAll(len(ends), talk).Wait() })
}

func timers() {
	spawnAll(50_000, func(int) {
		for range 20 {
			time.Sleep(time.Millisecond)
		}
	}).Wait()
}

func channels(count, capacity int) []chan int {
	all := make([]chan int, count)
	for index := range all {
		all[index] = make(chan int, capacity)
	}
	return all
}

func pipeline() {
	queues := channels(100, 16)
	spawnAll(101, func(stage int) {
		for item := range 10_000 {
			if stage > 0 {
				check(<-queues[stage-1] == item)
			}
			if stage < 100 {
				queues[stage] <- item
			}
		}
	}).Wait()
}

func deadlines() {
	turns := channels(2000, 1)
	for index := 1; index < len(turns); index += 2 {
		turns[index] <- 0
	}
	spawnAll(2000, func(index int) {
		timer := time.NewTimer(time.Minute)
		defer timer.Stop()
		for range 500 {
			timer.Reset(time.Minute)
			select {
			case <-turns[index]:
				turns[index^1] <- 0
			case <-timer.C:
				check(false)
			}
		}
	}).Wait()
}

func barrier() {
	var mutex sync.Mutex
	all, arrivals := sync.NewCond(&mutex), 0
	spawnAll(100, func(int) {
		for phase := 1; phase <= 2000; phase++ {
			mutex.Lock()
			arrivals++
			if arrivals == phase*100 {
				all.Broadcast()
			}
			for arrivals < phase*100 {
				all.Wait()
			}
			mutex.Unlock()
		}
	}).Wait()
}
