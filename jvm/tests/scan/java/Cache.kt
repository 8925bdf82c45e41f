import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.locks.ReentrantLock
import kotlin.concurrent.withLock

class Cache {
    private val lock = ReentrantLock()
    private val entries = ConcurrentHashMap<String, Int>()

    fun refresh() = lock.withLock { Thread.sleep(1) }

    fun size(): Int = synchronized(this) { lock.withLock { entries.size } }

    @Synchronized
    fun pause() = Thread.sleep(1)

    fun load(key: String) = entries.computeIfAbsent(key) { Thread.sleep(1); it.length }

    fun afterwards() {
        try {
            synchronized(this) { entries.clear() }
        } finally {
            Thread.sleep(1)
        }
    }
}
