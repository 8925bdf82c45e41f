package shop;

import pool.Pool;
import pool.Route;

/** A framework makes it, sets its field and calls its routes. */
public class Basket {
    Pool pool;

    @Route("/search")
    void search() throws Exception {
        pool.query();
    }

    @Route("/checkout")
    void checkout() throws Exception {
        synchronized (this) {
            pool.query();
        }
    }

    public static void main(String[] args) throws Exception {
        Class.forName(args[0]).getConstructor().newInstance();
    }
}
