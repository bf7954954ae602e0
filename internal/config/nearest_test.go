package config

import "testing"

func TestAShortLastWordSuggestsNoKey(t *testing.T) {
	known := []string{"kafka.producer.ssl.keystore.key", "kafka.producer.acks"}
	for key, want := range map[string]string{"partition.key": "", "request.required.acks": "kafka.producer.acks"} {
		if got := nearestKey(key, known); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestNamesakeOfAClass(t *testing.T) {
	types := []string{"exec", "hdfs", "kafka", "spooldir", "sql", "TAILDIR"}
	for class, want := range map[string]string{
		"com.example.KafkaSource": "kafka", "com.example.SpoolDirectoryHourlySource": "spooldir", "com.example.JDBCSource": "sql",
		"com.example.MySQLSource": "sql", "com.example.TaildirSource": "TAILDIR",
		"com.example.NoSQLSource": "", "com.example.ExecutionPlanSource": "", "com.kafka.Source": "",
	} {
		equal(t, namesakeOf(sources, class, types), want)
	}
	equal(t, namesakeOf(interceptors, "com.example.KafkaInterceptor", types), "")
}
